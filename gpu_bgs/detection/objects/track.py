"""One thing that is followed from frame to frame: where it is, how fast it goes, and whether it moves."""

import math
from typing import NamedTuple

from gpu_bgs.detection.objects.geometry import Blob, Rect, area_of, overlap

# Seconds over which the velocity is averaged.
_SMOOTHING = 0.15
# Seconds in which a track forgets a size that it no longer shows: long enough to pass behind a post.
_SIZE_MEMORY = 1.5
# A thing that shows less than this share of its length is partly hidden.
_PARTLY_HIDDEN = 0.9
# A thing leaps if less than this share of it overlaps its last sighting.
_LEAP = 0.3
# A step is a displacement by this share of the object's size, by a cell, and by this many pixels. Outlines
# jitter by less.
_STEP, _LEAST_STEP = 0.1, 1.4
MOST_STEPS = 4
"""Steps in a row that prove motion even if only one edge makes them, as when a thing enters."""
# An object has stopped when its next step is overdue: after so many times its last step's duration, within
# these seconds. The upper bound sets the slowest motion that is followed.
_PATIENCE, _LEAST_PATIENCE, MOST_PATIENCE = 2.5, 1.0, 15.0
# With frames this many seconds apart, an object may be gone before it has made two steps.
_ONE_STEP_INTERVAL = 0.4


class View(NamedTuple):
    """The frame that tracks move in, in source pixels."""

    width: int
    height: int
    cell: int

    def cuts(self, rect: Rect) -> bool:
        """Tell whether a rectangle reaches the frame's border, and so may be part of something larger."""
        return rect[0] <= 0 or rect[1] <= 0 or rect[2] >= self.width or rect[3] >= self.height


class Track:
    """Where a thing is believed to be, hidden parts included, and how it has moved."""

    def __init__(self, blob: Blob, time: float) -> None:
        self.blob = self.origin = blob
        """What was seen of it last, and where its present run of steps began."""
        self.extent: Rect = blob[:4]
        """All of it: as `blob`, but with the parts that are hidden or outside the frame."""
        self.expected: Rect = self.extent
        """The extent that is predicted for the frame in hand."""
        self.whole_size: tuple[float, float] = blob[2] - blob[0], blob[3] - blob[1]
        """Its width and height when it was last in one piece."""
        self.vx = self.vy = 0.0
        self.since = self.seen = time
        self.sightings = 1
        self.shared_for = 0.0
        """Seconds for which it has been in one blob with others."""
        self.alone_for = 0.0
        self.parted = -math.inf
        """When something that was taken for a part of it last turned out to be another thing."""

        self.moving = False
        self.steps = 0
        """Steps in a row that went one way."""
        self.began = self.stepped = time
        """When that run of steps began, and when the last one was made."""
        self.step_time = 0.0
        self.leapt = False
        """Since then it has, between two frames, moved almost clear of itself."""
        self.rest = blob
        """What was seen when it last stopped, or else when it appeared."""
        self.anchor = blob
        """What was seen at the last step."""
        self._anchored = time
        self._heading = 0.0, 0.0, 0.0

    def predict(self, time: float) -> Rect:
        seconds = time - self.seen
        dx, dy = self.vx * seconds, self.vy * seconds
        left, top, right, bottom = self.extent
        self.expected = expected = left + dx, top + dy, right + dx, bottom + dy
        return expected

    def observe(self, blob: Blob, time: float, view: View, *, shared: bool, whole: bool) -> None:
        """Take in a sighting. If the blob is `shared`, it is this track's estimated part of a larger one."""
        seconds, before, expected = time - self.seen, self.blob, self.expected
        left, top, right, bottom = blob[:4]
        if seconds > 0:
            weight = max(seconds / (seconds + _SMOOTHING), 1 / self.sightings)
            known = self.sightings > 2
            dx = _shift(before, blob, expected, 0, view, self.vx * seconds if known else None)
            dy = _shift(before, blob, expected, 1, view, self.vy * seconds if known else None)
            self.vx += weight * (dx / seconds - self.vx)
            self.vy += weight * (dy / seconds - self.vy)

        # A young track has no size worth remembering.
        kept = 1 / (1 + seconds / min(_SIZE_MEMORY, self.alone_for + 1e-9))
        if self.parted == time:
            kept, whole, self.anchor = 0, True, blob
        x0, x1 = _cover(expected[0], expected[2], left, right, kept)
        y0, y1 = _cover(expected[1], expected[3], top, bottom, kept)
        self.extent, self.blob, self.seen = (x0, y0, x1, y1), blob, time
        self.sightings += 1
        if shared:
            self.shared_for += seconds
        else:
            self.shared_for = 0.0
            self.alone_for += seconds
            if whole:
                self.whole_size = x1 - x0, y1 - y0
        self._count_steps(time, seconds, view)
        if not self.moving:
            leapt = overlap(before, blob) < _LEAP * min(area_of(before), area_of(blob))
            self.leapt = leapt or (self.leapt and self.began < time)

    def _count_steps(self, time: float, seconds: float, view: View) -> None:
        """Only steps that agree in direction are motion: an outline that flickers goes to and fro."""
        blob, anchor = self.blob, self.anchor
        dx = (blob[0] + blob[2] - anchor[0] - anchor[2]) / 2
        dy = (blob[1] + blob[3] - anchor[1] - anchor[3]) / 2
        # What comes straight at the camera only grows. So does a lamp that lights, so that starts no motion.
        growth = blob[3] - blob[1] - anchor[3] + anchor[1] if self.moving else 0
        squared, heading = dx * dx + dy * dy + growth * growth / 4, self._heading
        if squared >= max(view.cell**2, _LEAST_STEP**2, _STEP**2 * (blob[2] - blob[0]) * (blob[3] - blob[1])):
            took = time - self._anchored
            if dx * heading[0] + dy * heading[1] + growth * heading[2] / 4 > 0 and took <= MOST_PATIENCE:
                self.steps += 1
            else:
                self.steps = 1
                # A young track's motion began when it appeared, and so did that of one which creeps.
                young = time - self.since <= _LEAST_PATIENCE
                creeps = self._anchored == self.since and took <= MOST_PATIENCE
                if not (self.moving or young or creeps):
                    self.began, self.origin = time, anchor
            if self.steps > 1 or seconds >= _ONE_STEP_INTERVAL:
                self.steps = max(self.steps, 2)
                self.stepped, self.step_time = time, min(took, MOST_PATIENCE)
            self.anchor, self._anchored, self._heading = blob, time, (dx, dy, growth)
        elif self.steps > 1 and time - self._anchored > self.patience:
            self.steps = 1
        if self.moving and time - self.stepped > self.patience:
            # Whichever way it goes next, that is a new run of steps.
            self.moving, self.rest, self._heading = False, blob, (0.0, 0.0, 0.0)

    def has_travelled(self, view: View) -> bool:
        """Tell whether two opposite edges have both gone two steps from the origin, the same way."""
        blob, origin = self.blob, self.origin
        size = math.sqrt(max(area_of(blob), area_of(origin)))
        for axis in (0, 1):
            shifts = blob[axis] - origin[axis], blob[axis + 2] - origin[axis + 2]
            least = 2 * max(view.cell, _LEAST_STEP, _STEP * max(size, blob[axis + 2] - blob[axis]))
            if min(shifts) >= least or max(shifts) <= -least:
                return True
        return False

    @property
    def patience(self) -> float:
        return min(max(_PATIENCE * self.step_time, _LEAST_PATIENCE), MOST_PATIENCE)


def _shift(before: Blob, blob: Blob, expected: Rect, axis: int, view: View, guess: float | None) -> float:
    """Return how far a thing has moved along an axis. `guess` is what its velocity says, if it has one."""
    low, high = blob[axis], blob[axis + 2]
    first, second = low - before[axis], high - before[axis + 2]
    if low <= 0 or before[axis] <= 0:  # An edge on the frame's border says nothing.
        return second
    if high >= view[axis] or before[axis + 2] >= view[axis]:
        return first
    if guess is None or first == second:
        return (first + second) / 2
    tolerance, length = 2 * view.cell, expected[axis + 2] - expected[axis]
    if high - low < _PARTLY_HIDDEN * length or before[axis + 2] - before[axis] < _PARTLY_HIDDEN * length:
        # The edge that something hides stands still, or jumps to its other side. Believe the free one.
        plausible = [shift for shift in (first, second) if abs(shift - guess) <= tolerance + abs(guess) / 2]
        if plausible:
            return max(plausible, key=abs)
    if abs(first - second) <= tolerance:
        return (first + second) / 2
    return sorted((first, second, guess))[1]


def _cover(low: float, high: float, seen_low: int, seen_high: int, kept: float) -> tuple[float, float]:
    """Return the span that holds what was seen, and the share `kept` of the rest of the expected one."""
    hidden = (high - low - (seen_high - seen_low)) * kept
    if hidden <= 0:
        return seen_low, seen_high
    before = min(max((seen_low - low) * kept, 0), hidden)
    return seen_low - before, seen_high + hidden - before
