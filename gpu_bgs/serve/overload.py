"""Noticing that a site cannot keep up with its cameras."""

import logging
import time
from collections.abc import Iterable

from gpu_bgs.serve.state import CameraState

log = logging.getLogger(__name__)

WINDOW = 10.0
TOLERATED_SHARE = 0.05


class DropMeter:
    """`problem` is set while the last `WINDOW` seconds lost more than `TOLERATED_SHARE` of live frames."""

    def __init__(self) -> None:
        self.problem: str | None = None
        self._since = time.monotonic()
        self._counts: dict[str, tuple[int, int]] = {}

    def update(self, states: Iterable[CameraState]) -> None:
        if time.monotonic() - self._since < WINDOW:
            return
        before, self._since = self._counts, time.monotonic()
        self._counts = {state.tracker.camera: (state.frames, state.dropped) for state in states if state.live}
        frames = dropped = 0
        for name, (frames_now, dropped_now) in self._counts.items():
            frames_then, dropped_then = before.get(name, (0, 0))
            frames += max(frames_now - frames_then, 0)
            dropped += max(dropped_now - dropped_then, 0)
        known, self.problem = self.problem, None
        if dropped > TOLERATED_SHARE * (frames + dropped):
            self.problem = f"Too little capacity: {dropped / (frames + dropped):.0%} of frames are dropped."
            if not known:
                log.warning("%s Add hardware, or set max_height or max_fps.", self.problem)
