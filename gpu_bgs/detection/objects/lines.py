"""Counting the crossings of a line, once each."""

import math
from typing import TypeAlias

Point: TypeAlias = tuple[float, float]


class Line:
    """A segment in source pixels."""

    def __init__(self, name: str, first: Point, second: Point) -> None:
        self.name, (self._x, self._y) = name, first
        self.length = math.dist(first, second)
        self.dx, self.dy = (second[0] - first[0]) / self.length, (second[1] - first[1]) / self.length

    def locate(self, x: float, y: float) -> Point:
        """Return how far along the line a point is, and how far to its right."""
        x, y = x - self._x, y - self._y
        return x * self.dx + y * self.dy, y * self.dx - x * self.dy

    def side_towards(self, dx: float, dy: float) -> str:
        return "right" if dy * self.dx > dx * self.dy else "left"


class Passage:
    """Which side of a line one object is on.

    A crossing counts at once. The way back counts only when the object is clear of the line, on either side,
    so that one which dithers on it counts once.
    """

    __slots__ = ("_along", "_clear", "_offset", "_on_right", "_through", "line")

    def __init__(self, line: Line, start: Point) -> None:
        self.line = line
        self._along, self._offset = line.locate(*start)
        self._on_right, self._clear, self._through = self._offset > 0, True, False

    def step(self, x: float, y: float, width: float, height: float) -> str | None:
        """Follow an object of this size to a point. Return the side that it came to, if it crossed."""
        line = self.line
        along, offset = line.locate(x, y)
        if (offset > 0) != (self._offset > 0):
            met_at = self._along + (along - self._along) * self._offset / (self._offset - offset)
            self._through = 0 <= met_at <= line.length
        self._along, self._offset = along, offset
        if self._clear and (offset > 0) == self._on_right:
            return None
        far = 2 * abs(offset) > abs(line.dy) * width + abs(line.dx) * height
        side = self.settle() if self._clear or far else None
        self._clear = far
        return side

    def settle(self) -> str | None:
        """Take the object to be on the side where it was last. Return that side, if it is a crossing."""
        if (self._offset > 0) == self._on_right:
            return None
        self._on_right = not self._on_right
        return ("right" if self._on_right else "left") if self._through else None
