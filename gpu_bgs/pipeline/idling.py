"""Answering a source that asks, for `idle_interval`, whether it may skip frames."""

import threading
from collections.abc import Callable

from gpu_bgs.detection.result import Detection
from gpu_bgs.errors import GpuBgsError
from gpu_bgs.subtractor import BackgroundSubtractor
from gpu_bgs.video.frames import Frame, Idle

# Frames that the model needs before it knows the scene's noise well enough to judge key frames alone.
_LEAST_LEARNED = 25


class Lookout:
    """The reader's thread asks, and waits until the monitor's has judged every frame that was queued.

    Without that wait, what a source skips would depend on how far the reader happens to be ahead.
    """

    def __init__(self, interval: float, subtractor: BackgroundSubtractor, wake: Callable[[], None]) -> None:
        self.idle = Idle(interval, self._is_quiet, self._shows)
        self.is_waiting = False
        self.time_offset = 0.0
        """From the times of the source's frames to those that the subtractor is given."""
        self._subtractor, self._wake = subtractor, wake
        self._answered = threading.Event()
        self._quiet = self._stopped = False

    def answer(self, found: Detection | None, *, in_motion: bool) -> None:
        """For the monitor, once the queue is empty: what the last frame showed."""
        subtractor = self._subtractor
        is_young = subtractor._camera.progress.learned < max(_LEAST_LEARNED, subtractor.options.init_frames)
        self._quiet = not (found is None or in_motion or is_young or _is_busy(found))
        self.is_waiting = False
        self._answered.set()

    def stop(self) -> None:
        self._stopped = True
        self._answered.set()

    def _is_quiet(self) -> bool:
        self._answered.clear()
        if self._stopped:
            return False
        self.is_waiting = True
        self._wake()
        self._answered.wait()
        return self._quiet and not self._stopped

    def _shows(self, frame: Frame) -> bool:
        if not self._is_quiet():
            return True
        try:
            return _is_busy(self._subtractor.peek(frame.pixels, time=frame.time + self.time_offset))
        except GpuBgsError:  # Such as a new size. The monitor meets it again at its first frame.
            return True


def _is_busy(found: Detection) -> bool:
    return bool(len(found.boxes) or found.light_changed or found.hidden)
