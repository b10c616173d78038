"""What is known of one camera. It outlives the camera's worker, and goes with it to the next."""

import bisect
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from gpu_bgs.events import Event, EventTracker, make_event

Status = Literal["connecting", "up", "down", "ended"]

LATENCY_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5)


@dataclass
class CameraState:
    tracker: EventTracker
    live: bool
    status: Status = "connecting"
    reason: str = ""
    """Why the camera is down."""
    finished: bool = False
    """A recording was read to its end, or could not be read."""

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
        """A frame was analysed. A recording that simply starts is no news."""
        news = self.status == "down" or (self.status == "connecting" and self.live)
        self.status, self.reason = "up", ""
        return (
            [self.event("camera_up", width=self.width, height=self.height, decoder=self.decoder)]
            if news
            else []
        )

    def go_down(self, reason: str) -> list[Event]:
        """An outage is reported once, however often reconnecting fails."""
        news = self.status != "down"
        self.status, self.reason = "down", reason
        if self.live:
            self.time = time.time()
        return [*self.tracker.finish(), self.event("camera_down", reason=reason)] if news else []
