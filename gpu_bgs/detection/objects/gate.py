"""Deciding when an object is worth a call of a heavier model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_bgs.detection.objects.tracked_object import TrackedObject

# An object is well in view once it has been clear of the frame's edge and of others for this many seconds.
_SETTLING = 0.2
# One that never is gets its first look before it is this many seconds old.
_LATEST_FIRST_LOOK = 0.9
# Another look needs a view this many times as good, or a stop in a new place, and this many seconds between.
_BETTER, _LEAST_PAUSE = 2.5, 1.0
# An object with no label is shown again after this many seconds, and then after twice as many each time.
_FIRST_RETRY = 4.0


@dataclass
class _Looks:
    """The looks at one object so far."""

    clear_since: float = math.inf
    time: float | None = None
    view: float = 0.0
    retry_after: float = _FIRST_RETRY
    stopped_at: tuple[float, float] = (math.inf, math.inf)
    labelled: bool = False
    dismissed: bool = False


class Gate:
    """It keeps its own record, because the caller may skip frames, or be some frames behind the tracker."""

    def __init__(self) -> None:
        self._looks: dict[int, _Looks] = {}
        self._time = -math.inf
        self._due: list[TrackedObject] = []

    def due(
        self, in_view: Sequence[TrackedObject], hidden: Sequence[TrackedObject], time: float
    ) -> list[TrackedObject]:
        """Return the objects to look at in this frame, and count the look. Asking twice is harmless."""
        if time == self._time:
            return self._due[:]
        interval, self._time = max(time - self._time, 0), time
        self._looks = {thing.id: self._looks.get(thing.id) or _Looks() for thing in (*in_view, *hidden)}
        self._due = []
        for thing in in_view:
            looks = self._looks[thing.id]
            looks.clear_since = min(looks.clear_since, time) if thing.clear else math.inf
            if not looks.dismissed and _is_due(thing, looks, time, interval):
                self._due.append(thing)
                if looks.time is not None and time - looks.time >= looks.retry_after:
                    looks.retry_after *= 2
                looks.time, looks.view = time, max(looks.view, thing.view)
                if not thing.moving:
                    looks.stopped_at = thing.centre
        return self._due[:]

    def answered(self, number: int, *, dismissed: bool) -> None:
        """Note an answer now, since the frames that are on their way to the caller do not show it."""
        if looks := self._looks.get(number):
            looks.labelled, looks.dismissed = True, looks.dismissed or dismissed


def _is_due(thing: TrackedObject, looks: _Looks, time: float, interval: float) -> bool:
    next_time = time + interval
    well_in_view = next_time - looks.clear_since > _SETTLING
    if looks.time is None:
        return well_in_view or next_time - thing.since > _LATEST_FIRST_LOOK
    if time - looks.time < _LEAST_PAUSE:
        return False
    return (
        (well_in_view and thing.view > _BETTER * looks.view)
        or (not thing.moving and math.dist(thing.centre, looks.stopped_at) > max(thing.box[2:]))
        or (not (looks.labelled or thing.label) and time - looks.time >= looks.retry_after)
    )
