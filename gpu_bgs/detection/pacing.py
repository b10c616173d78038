"""The times of frames: which ones `max_fps` lets through, and where they break off."""

import math

SLACK = 0.002
"""Containers round their timestamps to a millisecond."""
LONG_GAP = 300.0
"""Frames that are more seconds apart than this have nothing to do with each other."""
_SHORT_GAP = 10.0  # nor have those that are this far apart, on a camera that is usually much faster
_JITTER = 0.25  # a clock that steps back by less is taken to stand still
_TICK = 1e-5  # keeps the frames of a standing clock in order


def next_due(time: float, due: float, max_fps: float | None) -> float | None:
    """When the frame after this one is due, or None if this one comes too soon. The first is due at -inf."""
    interval = 1 / max_fps if max_fps else 0.0
    if time < due - interval / 20:  # timestamps are rounded
        return None
    return (due if time < due + interval else time) + interval


class Continuity:
    """Tells where frames stop being one stretch of video, across which nothing can be followed."""

    def __init__(self) -> None:
        self.time = -math.inf
        """Of the last frame. It runs backwards only at a break."""
        self.interval = math.inf
        """Between the last two frames."""

    def breaks_at(self, time: float) -> bool:
        """Take the next frame's time, and tell whether the clock stepped back or frames are missing."""
        interval, usual = time - self.time, self.interval
        if -_JITTER <= interval <= 0:
            self.time += _TICK
            return False
        self.time, self.interval = time, interval if interval > 0 else math.inf
        return not 0 < interval <= min(max(_SHORT_GAP, 4 * usual), LONG_GAP)
