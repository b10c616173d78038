"""Rectangles as left, top, right and bottom, in source pixels. Right and bottom lie just outside."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TypeAlias

Rect: TypeAlias = Sequence[float]
"""Its first four values are the edges."""
Blob: TypeAlias = Sequence[int]
"""A connected component: its four edges, its area in pixels, and a bit for each zone that it touches."""
Box: TypeAlias = tuple[int, int, int, int]
"""x, y, width and height, as users get them."""

_FEW = 24  # up to this many rectangles, trying every one is faster than sorting them into buckets


def area_of(rect: Rect) -> float:
    return (rect[2] - rect[0]) * (rect[3] - rect[1])


def box_of(rect: Rect) -> Box:
    left, top = int(rect[0]), int(rect[1])
    return left, top, math.ceil(rect[2]) - left, math.ceil(rect[3]) - top


def joined(a: Blob, b: Blob) -> Blob:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3]), a[4] + b[4], a[5] | b[5]


def gap_between(a: Rect, b: Rect) -> float:
    """Return the wider of the horizontal and the vertical gap; negative if the two overlap."""
    return max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3])


def overlap(a: Rect, b: Rect) -> float:
    """Return the area that two rectangles have in common."""
    width = (a[2] if a[2] < b[2] else b[2]) - (a[0] if a[0] > b[0] else b[0])
    height = (a[3] if a[3] < b[3] else b[3]) - (a[1] if a[1] > b[1] else b[1])
    return width * height if width > 0 and height > 0 else 0


class BlobIndex:
    """Finds the blobs in a rectangle. A spatial hash keeps that from growing with the number of blobs."""

    def __init__(self, blobs: Sequence[Blob]) -> None:
        self._entries = [(blob[0], blob[1], blob[2], blob[3], number) for number, blob in enumerate(blobs)]
        self._buckets: dict[tuple[int, int], list[tuple[int, int, int, int, int]]] = defaultdict(list)
        self.spacing = math.inf
        """The usual distance between neighbours, if there are many."""
        if len(blobs) > _FEW:
            lefts, tops, rights, bottoms, _ = zip(*self._entries, strict=True)
            self._bounds = min(lefts), min(tops), max(rights), max(bottoms)
            self.spacing = math.sqrt(area_of(self._bounds) / len(blobs))
            for entry in self._entries:
                for key in self._keys(*entry[:4]):
                    self._buckets[key].append(entry)

    def _keys(self, left: float, top: float, right: float, bottom: float) -> Iterator[tuple[int, int]]:
        bounds, side = self._bounds, 2 * self.spacing
        columns = range(int(max(left, bounds[0]) / side), int(min(right, bounds[2]) / side) + 1)
        return product(
            columns, range(int(max(top, bounds[1]) / side), int(min(bottom, bounds[3]) / side) + 1)
        )

    def within(self, left: float, top: float, right: float, bottom: float) -> list[int]:
        """Return the numbers of the blobs that overlap a rectangle."""
        near, buckets = self._entries, self._buckets
        if buckets:
            near = list(
                {entry for key in self._keys(left, top, right, bottom) for entry in buckets.get(key, ())}
            )
        return [n for x0, y0, x1, y1, n in near if x0 < right and x1 > left and y0 < bottom and y1 > top]
