"""Deciding which blobs show which tracks. A blob may hold several tracks, and a track several blobs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import TypeVar

from gpu_bgs.detection.objects.geometry import Blob, BlobIndex, area_of, gap_between, joined, overlap
from gpu_bgs.detection.objects.track import Track, View

AnyTrack = TypeVar("AnyTrack", bound=Track)

# The least intersection over union at which a blob is a track's, wherever else it may belong.
_SURE = 0.25
# The share of a track that a blob must cover to hold it beside another track.
_COVERED = 0.5
# A piece may make its track this much larger than it was when whole. Past that, they have parted.
_SPREAD = 1.25
# Blobs are one thing if the gap between them is under this share of their size.
_CRACK = 0.12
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
        blobs, within, pairs = self._blobs, self._index.within, []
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
                if number in self._holders and track not in self._main and self._may_share(track, common):
                    self._main[track] = number
                    self._holders[number].append(track)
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
            reach = (
                math.hypot(track.vx, track.vy) * seconds / 2 + 2 * max(right - left, bottom - top) * seconds
            )
        reach = min(reach + view.cell, self._index.spacing)
        leaps = []
        for number in self._index.within(left - reach, top - reach, right + reach, bottom + reach):
            blob = self._blobs[number]
            growth = abs(math.log(blob[4] / track.blob[4]))
            if number not in self._holders and growth <= math.log(_GROWTH):
                miss = math.hypot(blob[0] + blob[2] - left - right, blob[1] + blob[3] - top - bottom) / 2
                leaps.append((miss * (1 + growth), track, number))
        return leaps

    def _gather_pieces(self, track: Track) -> None:
        if (main := self._main.get(track)) is None:
            return
        seen, (width, height) = self._blobs[main], track.whole_size
        alone = len(self._holders[main]) == 1
        left, top, right, bottom = track.expected
        margin = (_SPREAD - 1) * max(right - left, bottom - top)
        near = self._index.within(left - margin, top - margin, right + margin, bottom + margin)
        for number in sorted(near, key=lambda number: gap_between(seen, self._blobs[number])):
            if number in self._holders:
                continue
            both = joined(seen, piece := self._blobs[number])
            if alone:
                fits = both[2] - both[0] <= _SPREAD * width and both[3] - both[1] <= _SPREAD * height
                belongs = fits or _cracked(seen, piece)
            else:
                belongs = overlap(track.expected, piece) >= _COVERED * area_of(piece)
            if belongs:
                self._holders[number] = [track]
                if alone:
                    self._with_pieces[track] = seen = both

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
            for track, part in zip(tracks, _divide(self._blobs[number], tracks), strict=True):
                track.observe(part, time, view, shared=True, whole=False)

    def newcomers(self) -> list[Blob]:
        """Return the blobs that no track has taken, with those that only a crack parts as one."""
        found = []
        free = [number for number in range(len(self._blobs)) if number not in self._holders]
        for number in sorted(free, key=lambda number: -self._blobs[number][4]):
            if number in self._holders:
                continue
            self._holders[number], blob = [], self._blobs[number]
            margin = _CRACK * 2 * max(blob[2] - blob[0], blob[3] - blob[1])
            for other in self._index.within(
                blob[0] - margin, blob[1] - margin, blob[2] + margin, blob[3] + margin
            ):
                if other not in self._holders and _cracked(blob, self._blobs[other]):
                    self._holders[other], blob = [], joined(blob, self._blobs[other])
            found.append(blob)
        return found


def _cracked(a: Blob, b: Blob) -> bool:
    both = joined(a, b)
    return gap_between(a, b) <= _CRACK * max(both[2] - both[0], both[3] - both[1])


def _divide(blob: Blob, tracks: list[Track]) -> list[Blob]:
    """Return each track's part of a blob that they share."""
    columns = _divide_span(blob[0], blob[2], [(track.expected[0], track.expected[2]) for track in tracks])
    rows = _divide_span(blob[1], blob[3], [(track.expected[1], track.expected[3]) for track in tracks])
    return [
        (left, top, right, bottom, min(track.blob[4], blob[4]), track.blob[5] & blob[5] or blob[5])
        for track, (left, right), (top, bottom) in zip(tracks, columns, rows, strict=True)
    ]


def _divide_span(low: int, high: int, spans: list[tuple[float, float]]) -> list[tuple[int, int]]:
    """Each end of a blob belongs to the track that is expected furthest out. The others keep going."""
    first, last = min(spans), max(spans, key=itemgetter(1))
    parts = []
    for span in spans:
        length = min(max(round(span[1] - span[0]), 1), high - low)
        if span is first:
            parts.append((low, high if span is last else low + length))
        else:
            start = high - length if span is last else min(max(round(span[0]), low), high - length)
            parts.append((start, start + length))
    return parts
