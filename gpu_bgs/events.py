"""Turning one camera's detections, frame by frame, into events of motion, objects and light."""

from __future__ import annotations

import json
import math
from bisect import bisect_left
from collections import deque
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from gpu_bgs.detection.objects.track import MOST_PATIENCE, MOST_STEPS
from gpu_bgs.detection.pacing import SLACK, Continuity

if TYPE_CHECKING:
    from gpu_bgs.detection.objects.tracked_object import TrackedObject
    from gpu_bgs.detection.result import Detection
    from gpu_bgs.options import Options

Event = dict[str, Any]
"""`camera`, `type` and `time`, and the fields of its type. It holds only what JSON can."""

UPDATE_INTERVAL = 1.0
# A cloud or an exposure ramp changes the light for many frames. It is over after this many seconds of calm.
LIGHT_GAP = 1.0
# The motion on a road may never end, so its list of objects must.
MOST_LISTED_OBJECTS = 5000


def make_event(camera: str, kind: str, time: float, **fields: Any) -> Event:
    """An event of any type."""
    return {"camera": camera, "type": kind, "time": round(time, 3), **fields}


def to_json_line(event: Event) -> str:
    """The event as one line of ASCII, with its line break."""
    return json.dumps(event) + "\n"


class _Moment(NamedTuple):
    """A frame's time on the detector's clock, and its time and number as the caller gave them."""

    detector_time: float
    time: float
    frame: int


@dataclass
class _OpenMotion:
    id: int
    start: float
    last: float
    next_update: float
    zones: list[str] = field(default_factory=list)
    objects: list[int] = field(default_factory=list)


@dataclass
class _OpenObject:
    id: int
    start: float
    last: float
    moving: bool = True
    inside: tuple[str, ...] = ()
    zones: list[str] = field(default_factory=list)
    """All that it has stood in."""
    label: str | None = None
    motion: int = 0
    """The last motion event that listed it."""
    best_view: float = -1
    best_frame: int = 0
    best_box: tuple[int, ...] = ()


class EventTracker:
    """The events of one camera. Every start gets one end, and every `zone_enter` one `zone_leave`.

    Motion is a confirmed object that moves. `motion_start` describes its first frame and `motion_end` has the
    time of its last, although each is known only later.
    """

    def __init__(self, camera: str, options: Options) -> None:
        self.camera, self.options = camera, options
        self.next_id = 1
        """Of the next motion event."""
        self.next_object_id = 1
        """Above every object's id so far. A new subtractor for this camera should go on from it."""
        self._motion: _OpenMotion | None = None
        self._objects: dict[int, _OpenObject] = {}
        self._ended: set[int] = set()
        """Objects that `finish` ended while the detector still followed them."""
        self._recent: deque[_Moment] = deque()
        """The frames in which an object that is not yet confirmed may have first shown."""
        self._continuity = Continuity()
        self._last_light = self._last_end = -math.inf

    @property
    def in_motion(self) -> bool:
        """Whether a `motion_start` has been given, and its `motion_end` not yet."""
        return self._motion is not None

    def update(self, detection: Detection, time: float, frame: int) -> list[Event]:
        """The events that this frame, counted from 1, brings about."""
        if detection.skipped:
            return []
        events, previous = [], self._continuity.time
        if self._continuity.breaks_at(time) and previous > -math.inf:
            events = self.finish()
            if time < previous:
                self._last_light = self._last_end = -math.inf
        now = _Moment(detection.time, self._continuity.time, frame)
        if len(detection.boxes):
            self._remember(now)
        movers = [thing for thing in detection.objects if thing.moving]
        if movers:
            events += self._follow_motion(movers, now)
        if self._objects or self._ended or detection.objects:
            events += self._follow_objects(detection, now)
        if self._motion and not movers and now.time - self._motion.last >= self.options.event_gap - SLACK:
            events += self._end_motion()
        if detection.light_changed:
            if previous - self._last_light >= LIGHT_GAP - SLACK or self._last_light == -math.inf:
                events.append(make_event(self.camera, "light_change", now.time, frame=frame))
            self._last_light = now.time
        return events

    def finish(self) -> list[Event]:
        """End the objects and the motion: at the end of a file, or when a camera drops or resets."""
        self._ended |= self._objects.keys()
        self._recent.clear()
        return [
            event for number in list(self._objects) for event in self._end_object(number)
        ] + self._end_motion()

    def save(self) -> dict[str, Any]:
        """What `restore` needs to end the open events and to number on, in a form that JSON can hold."""
        motion = self._motion
        return {
            "next_id": self.next_id,
            "next_object_id": self.next_object_id,
            "motion": motion and vars(motion) | {"zones": motion.zones[:], "objects": motion.objects[:]},
            "objects": [vars(each) | {"zones": each.zones[:]} for each in self._objects.values()],
            "time": self._continuity.time if motion or self._objects else None,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        saved = deepcopy(saved)
        self.next_id, self.next_object_id = saved["next_id"], saved["next_object_id"]
        self._motion = saved["motion"] and _OpenMotion(**saved["motion"])
        self._objects = {each["id"]: _OpenObject(**each) for each in saved["objects"]}
        if saved["time"] is not None:
            self._continuity.time = saved["time"]

    def _remember(self, now: _Moment) -> None:
        recent = self._recent
        if recent and now.detector_time <= recent[-1].detector_time:
            recent.clear()
        recent.append(now)
        longest_proof = MOST_STEPS * MOST_PATIENCE + self.options.min_duration
        while now.detector_time - recent[0].detector_time > longest_proof:
            recent.popleft()

    def _moment_of(self, detector_time: float) -> _Moment:
        """The first remembered frame from that time on."""
        return self._recent[bisect_left(self._recent, (detector_time,))]

    def _follow_motion(self, movers: list[TrackedObject], now: _Moment) -> list[Event]:
        events = []
        if self._motion is None:
            onset = min(thing.onset.time for thing in movers)
            first = self._moment_of(onset)
            if first.time > self._last_end and first.detector_time == onset:
                seen: list[Any] = [thing.onset for thing in movers if thing.onset.time == onset]
            else:  # This motion was under way before the last event ended.
                first, seen = now, movers
            self._motion = _OpenMotion(self.next_id, first.time, first.time, first.time + UPDATE_INTERVAL)
            self.next_id += 1
            events.append(self._describe("motion_start", self._motion, first, seen))
        motion = self._motion
        moved = now.time - (now.detector_time - max([thing.moved for thing in movers]))
        motion.last = max(motion.last, moved)
        for thing in movers:
            if thing.touches:
                motion.zones += [zone for zone in thing.touches if zone not in motion.zones]
        if moved == now.time and (late := now.time - motion.next_update + SLACK) >= 0:
            motion.next_update += (late // UPDATE_INTERVAL + 1) * UPDATE_INTERVAL
            events.append(self._describe("motion_update", motion, now, movers))
        return events

    def _describe(self, kind: str, motion: _OpenMotion, moment: _Moment, seen: list[Any]) -> Event:
        """`seen` has objects or their onsets."""
        boxes = sorted((list(each.box) for each in seen), key=lambda box: (box[1], box))
        zones = list(dict.fromkeys(zone for each in seen for zone in each.touches))
        motion.zones += [zone for zone in zones if zone not in motion.zones]
        fields = {"id": motion.id, "frame": moment.frame, "boxes": boxes, "zones": zones}
        return make_event(self.camera, kind, moment.time, **fields)

    def _end_motion(self) -> list[Event]:
        motion, self._motion = self._motion, None
        if motion is None:
            return []
        self._last_end = motion.last
        fields = {"id": motion.id, **_span(motion), "zones": motion.zones, "objects": motion.objects}
        return [make_event(self.camera, "motion_end", motion.last, **fields)]

    def _follow_objects(self, detection: Detection, now: _Moment) -> list[Event]:
        events: list[Event] = []
        records, motion = self._objects, self._motion
        for thing in detection.objects:
            if (record := records.get(thing.id)) is None:
                if thing.id in self._ended:
                    continue
                record = self._start_object(thing, events)
            record.last, record.label = now.time, thing.label
            if thing.view > record.best_view:
                record.best_view, record.best_frame, record.best_box = thing.view, now.frame, thing.box
            if thing.moving != record.moving:
                record.moving = thing.moving
                events.append(
                    self._about(record, "object_move" if thing.moving else "object_stop", box=[*thing.box])
                )
            if thing.zones != record.inside:
                events += self._change_zones(record, thing.zones)
            if thing.crossed:
                events += self._crossings(record, thing)
            if motion and thing.moving and record.motion != motion.id:
                record.motion = motion.id
                motion.objects += [thing.id] * (len(motion.objects) < MOST_LISTED_OBJECTS)
        for thing in detection.hidden:
            if record := records.get(thing.id):
                record.label = thing.label
                events += self._crossings(record, thing)
        present = {thing.id for thing in detection.objects + detection.hidden}
        self._ended &= present
        for number in sorted(records.keys() - present):
            events += self._end_object(number)
        return events

    def _start_object(self, thing: TrackedObject, events: list[Event]) -> _OpenObject:
        first = self._moment_of(thing.since)
        self._objects[thing.id] = record = _OpenObject(thing.id, first.time, first.time, label=thing.label)
        self.next_object_id = max(self.next_object_id, thing.id + 1)
        events.append(self._about(record, "object_start", box=[*thing.box], zones=[*thing.zones]))
        return record

    def _change_zones(self, record: _OpenObject, zones: tuple[str, ...]) -> list[Event]:
        before, record.inside = record.inside, zones
        record.zones += [zone for zone in zones if zone not in record.zones]
        left = [self._about(record, "zone_leave", zone=zone) for zone in before if zone not in zones]
        return left + [self._about(record, "zone_enter", zone=zone) for zone in zones if zone not in before]

    def _crossings(self, record: _OpenObject, thing: TrackedObject) -> list[Event]:
        return [self._about(record, "line_cross", line=line, direction=side) for line, side in thing.crossed]

    def _end_object(self, number: int) -> list[Event]:
        record = self._objects.pop(number)
        fields = {
            "zones": record.zones,
            "label": record.label,
            "frame": record.best_frame,
            "box": [*record.best_box],
        }
        return [*self._change_zones(record, ()), self._about(record, "object_end", **_span(record), **fields)]

    def _about(self, record: _OpenObject, kind: str, **fields: Any) -> Event:
        """An event of an object, at the time when it was last seen."""
        named = {} if record.label is None else {"label": record.label}
        return make_event(self.camera, kind, record.last, object=record.id, **fields | named)


def _span(record: _OpenMotion | _OpenObject) -> dict[str, float]:
    start = round(record.start, 3)
    return {"start": start, "duration": round(round(record.last, 3) - start, 3)}
