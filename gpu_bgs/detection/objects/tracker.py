"""One camera's objects: confirming tracks, following them over zones and lines, and ending them."""

import math
from collections.abc import Sequence
from numbers import Integral

from gpu_bgs.detection.objects.geometry import Blob, Box, Rect, area_of, box_of, overlap
from gpu_bgs.detection.objects.lines import Passage, Point
from gpu_bgs.detection.objects.matching import Matching
from gpu_bgs.detection.objects.places import Places
from gpu_bgs.detection.objects.track import MOST_STEPS, Track, View
from gpu_bgs.detection.objects.tracked_object import Onset, TrackedObject
from gpu_bgs.detection.pacing import LONG_GAP, SLACK, Continuity
from gpu_bgs.errors import InputError
from gpu_bgs.options import Options

# With frames this many seconds apart, one may be all that a camera sees of a visitor.
_FAR_APART = 0.75
# The most seconds for which an object that has gone out of sight inside the frame is waited for.
_LONGEST_HIDING = 3.0
# Moths, and raindrops that happen to line up, leap from frame to frame. Glints change on one side only, as
# what enters does. Either kind must last three times `min_duration`, but at most this many seconds longer.
_LONGER_PROOF = 0.2
# An object changes zones once it is this share of its size past the edge, or has stopped there.
_ZONE_MARGIN = 0.25
_TRAIL_POINTS = 32
# A blob has only shrunk if this share of it lies where it came to rest.
_SHRUNK = 0.9
# A dismissed object that grows to this many times its area may have become something else, and starts anew.
_OUTGROWN = 2.5
# The worth of a view in which the object is cut by the frame's edge, or overlaps another.
_POOR_VIEW = 0.25


class _Object:
    """A confirmed track, with what only those need."""

    def __init__(self, number: int, track: Track, places: Places) -> None:
        self.id, self.track = number, track
        self.label: str | None = None
        self.kept = False
        self.dismissed = 0
        """Its area when it was dismissed, if it was."""
        start = _foot(track.origin, places.view)
        self.trail: tuple[tuple[int, int], ...] = ((int(start[0]), int(start[1])),)
        self.place(places, start)
        self.set_off(places)
        self.state: TrackedObject = self.follow(places)

    def place(self, places: Places, foot: Point) -> None:
        self.passages = [Passage(line, foot) for line in places.lines]
        self.zones, self.zone_foot = 0, foot
        self.zone_names: tuple[str, ...] = ()

    def set_off(self, places: Places) -> None:
        track = self.track
        track.moving = True
        self.onset = Onset(track.began, box_of(track.origin), places.names(track.origin[5]))

    def follow(self, places: Places) -> TrackedObject:
        """Bring the zones, lines and trail up to the track's latest sighting, and describe it."""
        track, view = self.track, places.view
        left, top, right, bottom, area, touched = track.blob
        width, height = right - left, bottom - top
        x, y = foot = _foot(track.extent, view)
        crossed: tuple[tuple[str, str], ...] = ()
        for passage in self.passages:
            side = passage.step(x, y, width, height)
            # When two things part, the one behind may be left on the near side without having gone back.
            if side and (track.parted < track.seen or side == passage.line.side_towards(track.vx, track.vy)):
                crossed += ((passage.line.name, side),)
        if touched:
            self._change_zones(places, foot, touched, _ZONE_MARGIN * math.sqrt(width * height))
        last_x, last_y = self.trail[-1]
        if 4 * (abs(x - last_x) + abs(y - last_y)) > width + height:
            self.trail = (*self.trail[1 - _TRAIL_POINTS :], (int(x), int(y)))
        clear = not (view.cuts(track.blob) or track.shared_for)
        return TrackedObject(
            self.id,
            (left, top, width, height),
            area,
            (left + width / 2, top + height / 2),
            (track.vx, track.vy) if track.moving else (0.0, 0.0),
            track.moving,
            self.zone_names,
            track.since,
            self.label,
            self.trail,
            crossed,
            area if clear else area * _POOR_VIEW,
            places.names(touched),
            self.onset,
            min(track.seen, track.stepped + min(track.step_time, 1.0)),
        )

    def _change_zones(self, places: Places, foot: Point, touched: int, margin: float) -> None:
        # Only zones are watched, so an object whose foot is in none still shows in one.
        zones = places.zones_at(*foot) or self.zones & touched or touched
        if zones == self.zones:
            self.zone_foot = foot
        elif (
            not self.zones
            or (self.state.moving and not self.track.moving)
            or math.dist(foot, self.zone_foot) > margin
        ):
            self.zones, self.zone_foot, self.zone_names = zones, foot, places.names(zones)


class ObjectTracker:
    """Turns each frame's blobs into objects: tracks that have moved for `min_duration`."""

    def __init__(self) -> None:
        self.next_id = 1
        self.in_view: tuple[TrackedObject, ...] = ()
        self.hidden: tuple[TrackedObject, ...] = ()
        self._objects: dict[int, _Object] = {}
        self._candidates: list[Track] = []
        self._places: Places | None = None
        self._continuity = Continuity()
        self.to_learn: list[Box] = []
        """The boxes of the objects that were dismissed since the last frame."""

    @property
    def time(self) -> float:
        """Of the last frame."""
        return self._continuity.time

    def update(self, blobs: Sequence[Blob], time: float, places: Places, options: Options) -> None:
        clock = self._continuity
        last_time, last_interval = clock.time, clock.interval
        if clock.breaks_at(time):
            self.forget()
        if not (blobs or self._objects or self._candidates):
            self.in_view = self.hidden = ()
            return
        time, interval = clock.time, clock.interval
        if places is not self._places:
            self._places = places
            for thing in self._objects.values():
                thing.place(places, _foot(thing.track.extent, places.view))

        matching = Matching(blobs, places.view, time, last_time)
        matching.match([thing.track for thing in self._objects.values()])
        if self._candidates:
            matching.match(self._candidates)
        matching.observe()
        self._follow_objects(time, last_time, places, options)

        far_apart = min(interval, last_interval) >= _FAR_APART or LONG_GAP < interval < math.inf
        at_once = far_apart and options.min_duration < interval < math.inf
        candidates, self._candidates = self._candidates, []
        for track in candidates + [Track(blob, time) for blob in matching.newcomers()]:
            if track.seen < time:
                if not track.leapt and time - track.seen <= min(track.alone_for / 2, _LONGEST_HIDING):
                    self._candidates.append(track)
            elif not matching.has_best_claim(track):  # It may be a piece of the other track in its blob.
                self._candidates.append(track)
            elif (at_once and track.since == time) or _has_moved(track, interval, options, places.view):
                self._objects[self.next_id] = thing = _Object(self.next_id, track, places)
                self.in_view += (thing.state,)
                self.next_id += 1
            else:
                self._candidates.append(track)

    def _follow_objects(self, time: float, last_time: float, places: Places, options: Options) -> None:
        in_view, hidden = [], []
        for thing in list(self._objects.values()):
            track = thing.track
            if track.seen == time:
                if not track.moving and _has_moved(track, time - last_time, options, places.view):
                    thing.set_off(places)
                thing.state = thing.follow(places)
                if not thing.dismissed:
                    in_view.append(thing.state)
                elif track.blob[4] > _OUTGROWN * thing.dismissed:
                    del self._objects[thing.id]
                elif not track.moving:
                    self._learn(thing)
                continue
            gone = _has_gone(track, time, last_time, places.view)
            # An object that went back over a line, and out of sight before it was clear of it, has crossed.
            sides = [(each.line.name, each.settle()) for each in thing.passages if gone]
            crossed = tuple((line, side) for line, side in sides if side)
            if gone and not crossed:
                del self._objects[thing.id]
            elif not thing.dismissed:
                hidden.append(thing.state._replace(crossed=crossed, label=thing.label))
        self.in_view, self.hidden = tuple(in_view), tuple(hidden)

    def forget(self) -> None:
        """End every object. Ids go on counting."""
        self._objects, self._candidates, self.to_learn = {}, [], []
        self.in_view = self.hidden = ()

    def label(self, number: int, label: str, keep: bool) -> None:
        if not isinstance(label, str) or not label:
            raise InputError(f"Expected the label of object {number!r} as text, got {label!r}.")
        if thing := self._find(number):
            thing.label, thing.kept = str(label), bool(keep)

    def dismiss(self, number: int) -> None:
        if (thing := self._find(number)) and not thing.dismissed:
            thing.dismissed, thing.kept = thing.state.area, False
            self._learn(thing)

    def _learn(self, thing: _Object) -> None:
        self.to_learn.append(thing.state.box)
        # What moves is marked again in the next frame. Following it in silence keeps it from a new id.
        if not thing.track.moving:
            del self._objects[thing.id]

    def _find(self, number: int) -> _Object | None:
        """An answer may come after its object has ended, which is no mistake."""
        if not isinstance(number, Integral) or isinstance(number, bool) or not 0 < number < self.next_id:
            raise InputError(f"There is no object {number!r}. Pass the `id` of one of this camera's objects.")
        return self._objects.get(number)

    def kept_boxes(self) -> list[Box]:
        return [thing.state.box for thing in self._objects.values() if thing.kept]


def _foot(rect: Rect, view: View) -> Point:
    """Return where a thing stands: the middle of its lowest row of pixels, inside the frame."""
    x, y = (rect[0] + rect[2]) / 2, rect[3] - 0.5
    if 0 < x < view.width and 0 < y < view.height:
        return x, y
    return min(max(x, 0.5), view.width - 0.5), min(max(y, 0.5), view.height - 0.5)


def _has_moved(track: Track, interval: float, options: Options, view: View) -> bool:
    if track.steps < 2 or track.stepped < track.seen:
        return False
    # What has stood for long is absorbed piece by piece, in the order in which it came. That is no motion.
    shrinks = overlap(track.blob, track.rest) >= _SHRUNK * area_of(track.blob)
    if shrinks and track.seen - track.since > options.absorb_after / 2:
        return False
    travelled, min_duration = track.has_travelled(view), options.min_duration
    if not travelled and track.steps < MOST_STEPS:
        return False
    if track.leapt or not travelled:
        min_duration = min(3 * min_duration, min_duration + _LONGER_PROOF)
    return track.seen - track.began >= min_duration - SLACK or interval >= _FAR_APART > min_duration


def _has_gone(track: Track, time: float, last_time: float, view: View) -> bool:
    """Tell whether a track that was not seen in this frame has left it, or has been missing for too long."""
    if overlap(track.expected, (0, 0, view.width, view.height)) < area_of(track.expected) / 2:
        return True
    waited = time - track.seen > min(2 * track.alone_for, _LONGEST_HIDING)
    return waited and (track.seen < last_time or time - last_time >= _FAR_APART)
