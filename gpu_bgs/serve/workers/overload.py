"""Noticing that a worker cannot keep up with its cameras."""

import logging
import time
from collections import Counter
from collections.abc import Iterable

from gpu_bgs.pipeline.state import CameraState

log = logging.getLogger(__name__)

WINDOW = 10.0
TOLERATED_SHARE = 0.05


class DropMeter:
    """`problem` is set while some worker's last `WINDOW` seconds lost over `TOLERATED_SHARE` of its frames.

    Each worker is judged alone: in a large site, one that drops all its frames would vanish in the average.
    """

    def __init__(self) -> None:
        self.problem: str | None = None
        self._since = time.monotonic()
        self._counts: dict[str, tuple[int, int]] = {}

    def update(self, cameras: Iterable[tuple[str, CameraState]]) -> None:
        """`cameras` has each running camera's state, after its worker's name."""
        if time.monotonic() - self._since < WINDOW:
            return
        self._since = time.monotonic()
        frames: Counter[str] = Counter()
        dropped: Counter[str] = Counter()
        for worker, state in cameras:
            if state.live:
                frames_then, dropped_then = self._counts.get(state.tracker.camera, (0, 0))
                self._counts[state.tracker.camera] = state.frames, state.dropped
                # A camera whose settings changed counts from 0 again.
                frames[worker] += max(state.frames - frames_then, 0)
                dropped[worker] += max(state.dropped - dropped_then, 0)
        shares = {worker: count / (count + frames[worker]) for worker, count in dropped.items() if count}
        worst = max(shares, key=shares.__getitem__, default=None)
        known, self.problem = self.problem, None
        if worst is not None and shares[worst] > TOLERATED_SHARE:
            self.problem = f"Too little capacity: worker {worst} drops {shares[worst]:.0%} of its frames."
            if not known:
                log.warning("%s Add hardware, or set max_height or max_fps.", self.problem)
