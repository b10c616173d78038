"""Turning one camera's detections, frame by frame, into motion and light events."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpu_bgs.detection.camera import Detection
    from gpu_bgs.options import Options

Event = dict[str, Any]
"""`camera`, `type` and `time`, and the fields of its type. It holds only what JSON can."""

UPDATE_INTERVAL = 1.0
# A cloud or an exposure ramp changes the light for many frames. It is over after this many seconds of calm.
LIGHT_GAP = 1.0
# Containers round their timestamps to a millisecond.
_SLACK = 0.002


def make_event(camera: str, kind: str, time: float, **fields: Any) -> Event:
    """An event of any type."""
    return {"camera": camera, "type": kind, "time": round(time, 3), **fields}


def to_json_line(event: Event) -> str:
    """The event as one line of ASCII, with its line break."""
    return json.dumps(event) + "\n"


class EventTracker:
    """The events of one camera.

    `motion_start` describes the first frame with motion and `motion_end` has the time of the last, although
    each is known only later: after `min_duration` of unbroken motion, and after `event_gap` of quiet.
    Briefer motion neither starts an event nor prolongs one.
    """

    def __init__(self, camera: str, options: Options) -> None:
        self.camera = camera
        self.options = options
        self._start: Event | None = None
        self._confirmed = False
        self._last_motion = self._next_update = 0.0
        self._last_light, self._unbroken_since = -math.inf, math.inf
        self._last_frame: float | None = None

    @property
    def in_motion(self) -> bool:
        """Whether a `motion_start` has been given, and its `motion_end` not yet."""
        return self._confirmed

    def update(self, detection: Detection, time: float, frame: int) -> list[Event]:
        """The events that this frame, counted from 1, brings about."""
        if detection.skipped:
            return []
        previous = time if self._last_frame is None else self._last_frame
        self._last_frame = time
        events = []
        if len(detection.boxes):
            events += self._moved(detection, time, frame, interval=time - previous)
        else:
            self._unbroken_since = math.inf
            if not self._confirmed or time - self._last_motion >= self.options.event_gap - _SLACK:
                events += self.finish()
        if detection.light_changed:
            if previous - self._last_light >= LIGHT_GAP - _SLACK:
                events.append(make_event(self.camera, "light_change", time, frame=frame))
            self._last_light = time
        return events

    def finish(self) -> list[Event]:
        """End the motion in progress, if any: at the end of a file, or when a camera drops or resets."""
        start, confirmed = self._start, self._confirmed
        self._start, self._confirmed, self._unbroken_since = None, False, math.inf
        if start is None or not confirmed:
            return []
        end = make_event(self.camera, "motion_end", self._last_motion, start=start["time"])
        return [end | {"duration": round(end["time"] - start["time"], 3)}]

    def _moved(self, detection: Detection, time: float, frame: int, interval: float) -> list[Event]:
        def describe(kind: str) -> Event:
            boxes, zones = detection.boxes.tolist(), list(detection.zones)
            return make_event(self.camera, kind, time, frame=frame, boxes=boxes, zones=zones)

        if self._start is None:
            self._start = describe("motion_start")
            self._next_update = time + UPDATE_INTERVAL
        self._unbroken_since = min(self._unbroken_since, time)
        # On a slow camera one frame outlasts `min_duration`, and may be all that it sees of a passer-by.
        needed = self.options.min_duration
        if time - self._unbroken_since < needed - _SLACK and interval <= needed + _SLACK:
            return []
        self._last_motion = time
        events = []
        if not self._confirmed:
            self._confirmed = True
            events.append(self._start)
        if (late := time - self._next_update + _SLACK) >= 0:
            self._next_update += (late // UPDATE_INTERVAL + 1) * UPDATE_INTERVAL
            events.append(describe("motion_update"))
        return events
