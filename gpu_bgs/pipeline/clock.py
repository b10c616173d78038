"""The time of a live camera's frames."""

import math

_CATCH_UP = 1.01  # A camera's clock may run slow.
_LONGEST_PAUSE = 60.0


class LiveClock:
    """Unix time for a stream's frames. They keep the camera's spacing when the network bunches them."""

    def __init__(self) -> None:
        self._time = 0.0
        self._last_arrival = math.inf
        self._longest_delay = 2.0

    def place(self, interval: float, now: float, *, late: bool = False) -> float:
        """The time of a frame that came at `now`, and was taken `interval` seconds after the one before.

        A frame that is `late` came earlier, and waited to be decoded.
        """
        expected = self._time + interval * _CATCH_UP
        self._time = expected if (late or now - self._longest_delay < expected) and expected < now else now
        # HLS sends seconds of video at a time, so a pause that was seen once is allowed for from then on.
        if (pause := now - self._last_arrival) < _LONGEST_PAUSE:
            self._longest_delay = max(self._longest_delay, 2 * pause)
        self._last_arrival = now
        return self._time
