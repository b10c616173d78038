"""Turning the timestamps that files and cameras really have into a time that starts at 0 and grows."""

# A step back of less than this is jitter. A longer one is a clock that restarted, as in joined recordings.
_RESTART = 1.0


class Timeline:
    """Gives each frame, in display order, its time in seconds."""

    def __init__(self, fps: float, origin: float | None = None) -> None:
        self._period = 1 / fps
        self._origin = origin
        self._last: float | None = None

    def place(self, stamp: float | None) -> float:
        """The time of the next frame, whose own timestamp may be missing, repeated or too early."""
        expected = 0.0 if self._last is None else self._last + self._period
        if stamp is None:
            time = expected
        else:
            if self._origin is None or stamp - self._origin < expected - self._period - _RESTART:
                self._origin = stamp - expected
            time = stamp - self._origin
            if self._last is not None and time <= self._last:
                time = expected
        self._last = time
        return time
