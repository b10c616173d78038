"""What is known of one camera. It outlives the camera's worker, and goes with it to the next."""

import bisect
import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from gpu_bgs.detection.objects.tracker import ObjectTracker
from gpu_bgs.events import Event, EventTracker, make_event
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.video.addresses import is_live

Status = Literal["connecting", "up", "down", "ended"]

LATENCY_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5)
_SAVED = ("live", "view", "fingerprint", "number", "time", "width", "height")


@dataclass
class CameraState:
    tracker: EventTracker
    live: bool
    view: str
    """As in `CameraSettings`."""
    status: Status = "connecting"
    since: float = field(default_factory=time.time)
    """The Unix time at which `status` last changed."""
    reason: str = ""
    """Why the camera is down."""
    finished: bool = False
    """A recording was read to its end, or could not be read."""
    problem: str | None = None
    """Why one of the camera's sinks fails."""
    fingerprint: str = ""
    """Tells the recording that `number` and `time` refer to from another at the same path."""

    tracks: ObjectTracker | None = None
    """While the camera moves to another worker: its objects, which a saved model does not hold."""

    number: int = 0
    time: float = 0.0
    """The last frame that was analysed."""
    width: int = 0
    height: int = 0
    fps: float = 0.0
    decoder: str = ""

    frames: int = 0
    dropped: int = 0
    corrupt: int = 0
    reconnects: int = 0
    latency_counts: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BOUNDS) + 1))
    latency_sum: float = 0.0

    @classmethod
    def begin(cls, settings: CameraSettings, saved: dict[str, Any] | None = None) -> Self:
        """A camera's first state. After what `save` gave, ids go on, and so does the same recording."""
        # States cross a cluster every second, so they leave the masks behind.
        tracker = EventTracker(settings.name, replace(settings.options, zones=None, exclude=None))
        state = cls(tracker, is_live(settings.source), settings.view)
        if saved:
            tracker.restore(saved["tracker"])
            if saved["view"] == settings.view and not saved["live"]:
                vars(state).update({key: saved[key] for key in _SAVED})
        return state

    def save(self) -> dict[str, Any]:
        """What must outlive the server, as JSON can hold it."""
        return {key: getattr(self, key) for key in _SAVED} | {"tracker": self.tracker.save()}

    @property
    def pixel_rate(self) -> float:
        """The camera's load; 0 until it has sent a frame."""
        return self.width * self.height * self.fps

    def count_frame(self, latency: float) -> None:
        self.frames += 1
        self.latency_counts[bisect.bisect_left(LATENCY_BOUNDS, latency)] += 1
        self.latency_sum += latency

    def event(self, kind: str, **fields: Any) -> Event:
        """An event at the last frame's time."""
        return make_event(self.tracker.camera, kind, self.time, **fields)

    def come_up(self) -> list[Event]:
        """A frame was analysed. A recording that simply starts brings no event."""
        if self.status == "up":
            return []
        announce = self.status == "down" or self.live
        self._change("up")
        size = {"width": self.width, "height": self.height}
        return [self.event("camera_up", **size, decoder=self.decoder)] if announce else []

    def go_down(self, reason: str) -> list[Event]:
        """An outage is reported once, however often reconnecting fails."""
        was_down = self.status == "down"
        self._change("down", reason)
        self.tracks = None
        if self.live:
            self.time = time.time()
        return [] if was_down else [*self.tracker.finish(), self.event("camera_down", reason=reason)]

    def end(self) -> list[Event]:
        """A recording was read to its end."""
        self._change("ended")
        return self.tracker.finish()

    def _change(self, status: Status, reason: str = "") -> None:
        if status != self.status:
            self.since = time.time()
        self.status, self.reason = status, reason
