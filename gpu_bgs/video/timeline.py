"""Turning the timestamps that files and cameras really have into a time that starts at 0 and grows."""

# A step back of less than this is jitter. A longer one is a clock that restarted, as in joined recordings.
_RESTART = 1.0
_NUDGE = 0.001


class Timeline:
    """Gives each frame in turn its time in seconds, and counts them."""

    def __init__(self, fps: float, origin: float | None = None) -> None:
        self.origin = origin
        """The timestamp of time 0."""
        self.first_origin: float | None = None
        """As `origin`, before any restart of the clock."""
        self.count = 0
        self._period = 1 / fps
        self._last = 0.0

    def place(self, stamp: float | None) -> float:
        """The time of the next frame, whose own timestamp may be missing, repeated or too early."""
        time = self._last + self._period if self.count else 0.0
        if stamp is not None:
            if self.origin is None or (self.count and stamp - self.origin < self._last - _RESTART):
                self.origin = stamp - time
            if self.first_origin is None:
                self.first_origin = self.origin
            time = stamp - self.origin
            if self.count and time <= self._last:
                time = self._last + _NUDGE
        self.count += 1
        self._last = time
        # Rounding keeps the frame at 0.3 s on the right side of a limit typed as 0.3.
        return round(time, 6)
