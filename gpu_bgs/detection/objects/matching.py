"""Deciding which blobs show which tracks. A blob may hold several tracks, and a track several blobs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import itemgetter

from gpu_bgs.detection.objects.geometry import Blob, BlobIndex, Rect, area_of, gap_between, joined, overlap
from gpu_bgs.detection.objects.track import Track, View

# The least intersection over union at which a blob is a track's, wherever else it may belong.
_SURE = 0.25
# The share of a track that a blob must cover to hold it beside another track.
_COVERED = 0.5
# A piece may make its track this much larger than it was when whole. Past that, they have parted.
_SPREAD = 1.15
# A piece with over this share of the area must also be in line with the rest, as on either side of a post.
_LARGE = 0.3
# A small thing that is seen on its own for fewer seconds than this may be a piece of what it joins.
_BRIEFLY_APART = 0.5
# Blobs are one thing if they are in line with each other, by this share of the narrower, and the gap between
# them is under this share of their length.
_IN_LINE, _CRACK = 0.85, 0.12
# How far a track of unknown speed is looked for, in frame diagonals a second.
_TOP_SPEED = 1.5
# The most that a thing's area changes between two frames in which it does not overlap itself.
_GROWTH = 4


class Matching:
    """One frame's assignment. Tracks that are matched in an earlier call have the first pick.

    The choice is greedy, best pair first. An optimal one-to-one assignment would not help, since the hard
    frames are those in which the truth is not one to one.
    """

    def __init__(self, blobs: Sequence[Blob], view: View, time: float, last_time: float) -> None:
        self._blobs, self._view, self._time, self._last_time = blobs, view, time, last_time
        self._index = BlobIndex(blobs)
        self._holders: dict[int, list[Track]] = {}
        """The tracks in each blob that is taken, by the blob's number."""
        self._main: dict[Track, int] = {}
        self._with_pieces: dict[Track, Blob] = {}

    def match(self, tracks: Sequence[Track]) -> None:
        """Give these tracks their blobs."""
        blobs, within, pairs, picked_first = self._blobs, self._index.within, [], set(self._main)
        for track in tracks:
            expected = track.predict(self._time)
            size = area_of(expected)
            for number in within(*expected):
                common = overlap(expected, blob := blobs[number])
                pairs.append((common / (size + area_of(blob) - common), track, number, common))
        pairs.sort(key=itemgetter(0), reverse=True)
        self._pair_off([(track, number) for fit, track, number, _ in pairs if fit >= _SURE])
        if rest := [pair for pair in pairs if pair[1] not in self._main]:
            for _, track, number, common in rest:
                holders = self._holders.get(number)
                if holders and holders[0] in picked_first and _is_piece_of(holders[0], track):
                    continue  # The piece goes on as the whole, since it has the id.
                if holders and track not in self._main and self._may_share(track, common):
                    self._main[track] = number
                    holders.append(track)
                else:
                    self._pair_off([(track, number)])
        if len(self._holders) < len(blobs):
            leaps = [leap for track in tracks if track not in self._main for leap in self._leaps(track)]
            self._pair_off([(track, number) for _, track, number in sorted(leaps, key=itemgetter(0))])
            for track in tracks:
                self._gather_pieces(track)

    def _pair_off(self, pairs: list[tuple[Track, int]]) -> None:
        main, holders = self._main, self._holders
        for track, number in pairs:
            if number not in holders and track not in main:
                main[track], holders[number] = number, [track]

    def _may_share(self, track: Track, common: float) -> bool:
        """A track lasts in another's blob for twice as long as it was seen alone. A stray piece soon ends."""
        lasts = track.shared_for + self._time - track.seen <= 2 * track.alone_for
        return lasts and track.seen == self._last_time and common >= _COVERED * area_of(track.blob)

    def _leaps(self, track: Track) -> list[tuple[float, Track, int]]:
        """Return the free blobs that a track may have reached without overlapping them, with their costs."""
        left, top, right, bottom = track.expected
        seconds, view = self._time - self._last_time, self._view
        if track.sightings == 1:
            reach = _TOP_SPEED * math.hypot(view.width, view.height) * seconds
        else:  # It may have turned or changed speed, the more so the longer the time between frames.
            speed, size = math.hypot(track.vx, track.vy), max(right - left, bottom - top)
            drift_while_hidden = min(speed * (self._last_time - track.seen), size) / 2
            reach = (speed / 2 + 2 * size) * seconds + drift_while_hidden
        reach = min(reach + view.cell, self._index.spacing)
        enters = track.sightings == 1 and view.cuts(track.blob)
        leaps, areas = [], (area_of(track.blob), math.prod(track.whole_size))
        for number in self._index.within(left - reach, top - reach, right + reach, bottom + reach):
            blob = self._blobs[number]
            growth = min(abs(math.log(area_of(blob) / area)) for area in areas)
            if number not in self._holders and (growth <= math.log(_GROWTH) or enters):
                miss = math.hypot(blob[0] + blob[2] - left - right, blob[1] + blob[3] - top - bottom) / 2
                leaps.append((miss * (1 + growth), track, number))
        return leaps

    def _gather_pieces(self, track: Track) -> None:
        """Give a track the free blobs that are pieces of it. Any other in its extent has parted from it."""
        if (main := self._main.get(track)) is None:
            return
        expected, seen, alone = track.expected, self._blobs[main], len(self._holders[main]) == 1
        width, height = (_SPREAD * side + 2 * self._view.cell for side in track.whole_size)
        pieces = [seen]
        for number in self._free_near(expected, seen):
            both = joined(seen, piece := self._blobs[number])
            inside = overlap(expected, piece) >= _COVERED * area_of(piece)
            fits = both[2] - both[0] <= width and both[3] - both[1] <= height
            large = piece[4] > _LARGE * seen[4]
            if not alone:
                if inside:
                    self._holders[number] = [track]
            elif (fits and (not large or _in_line(seen, piece))) or any(
                _cracked(each, piece) for each in pieces
            ):
                self._holders[number] = [track]
                self._with_pieces[track] = seen = both
                pieces.append(piece)
            elif inside and large:
                track.parted = self._time

    def _free_near(self, rect: Rect, blob: Blob) -> list[int]:
        """Return the free blobs in and around a rectangle, those nearest to `blob` first."""
        left, top, right, bottom = rect[:4]
        margin = 2 * _CRACK * max(right - left, bottom - top)
        near = self._index.within(left - margin, top - margin, right + margin, bottom + margin)
        free = [number for number in near if number not in self._holders]
        return sorted(free, key=lambda number: gap_between(blob, self._blobs[number]))

    def has_best_claim(self, track: Track) -> bool:
        """Tell whether a track that was seen fits its blob better than any other in it."""
        return not track.shared_for or self._holders[self._main[track]][0] is track

    def observe(self) -> None:
        """Show each matched track its blob, its pieces together, or its part of a shared blob."""
        time, view, shared = self._time, self._view, defaultdict(list)
        for track, number in self._main.items():
            if track in self._with_pieces:
                track.observe(self._with_pieces[track], time, view, shared=False, whole=False)
            elif len(self._holders[number]) == 1:
                track.observe(self._blobs[number], time, view, shared=False, whole=True)
            else:
                shared[number].append(track)
        for number, tracks in shared.items():
            for track, part in zip(tracks, _divide(self._blobs[number], tracks, view), strict=True):
                track.observe(part, time, view, shared=True, whole=False)

    def newcomers(self) -> list[Blob]:
        """Return the blobs that no track has taken, with those that only a crack parts as one."""
        found = []
        free = [number for number in range(len(self._blobs)) if number not in self._holders]
        for number in sorted(free, key=lambda number: -self._blobs[number][4]):
            if number in self._holders:
                continue
            self._holders[number], pieces = [], [self._blobs[number]]
            for other in self._free_near(pieces[0], pieces[0]):
                if any(_cracked(piece, self._blobs[other]) for piece in pieces):
                    self._holders[other] = []
                    pieces.append(self._blobs[other])
            found.append(reduce(joined, pieces))
        return found


def _is_piece_of(small: Track, large: Track) -> bool:
    """Tell whether one of two tracks in a blob is a bit that was only briefly seen apart from the other."""
    brief = small.alone_for < min(large.alone_for, _BRIEFLY_APART)
    return brief and small.blob[4] < _LARGE * large.blob[4]


def _in_line(a: Blob, b: Blob) -> list[int]:
    """Return the axes (0 for x, 1 for y) along which one blob follows the other."""

    def aligned(axis: int) -> bool:
        common = min(a[axis + 2], b[axis + 2]) - max(a[axis], b[axis])
        return common >= _IN_LINE * min(a[axis + 2] - a[axis], b[axis + 2] - b[axis])

    return [axis for axis in (0, 1) if aligned(1 - axis)]


def _cracked(a: Blob, b: Blob) -> bool:
    both, gap = joined(a, b), gap_between(a, b)
    return any(gap <= _CRACK * (both[axis + 2] - both[axis]) for axis in _in_line(a, b))


def _divide(blob: Blob, tracks: list[Track], view: View) -> list[Blob]:
    """Return each track's part of a blob that they share."""
    columns, rows = (
        _divide_span(blob[axis], blob[axis + 2], view[axis], [track.expected[axis:4:2] for track in tracks])
        for axis in (0, 1)
    )
    return [
        (left, top, right, bottom, min(track.blob[4], blob[4]), track.blob[5] & blob[5] or blob[5])
        for track, (left, right), (top, bottom) in zip(tracks, columns, rows, strict=True)
    ]


def _divide_span(low: int, high: int, limit: int, spans: list[Sequence[float]]) -> list[tuple[int, int]]:
    """Each end of a blob belongs to the track that is expected furthest out. The others keep going.

    An end on the frame's border belongs to none, since it stands still whatever they do.
    """
    first = min(spans, key=itemgetter(0)) if low > 0 else None
    last = max(spans, key=itemgetter(1)) if high < limit else None
    parts = []
    for span in spans:
        length = min(max(round(span[1] - span[0]), 1), high - low)
        if span is first:
            parts.append((low, high if span is last else low + length))
        else:
            start = high - length if span is last else min(max(round(span[0]), low), high - length)
            parts.append((start, start + length))
    return parts
