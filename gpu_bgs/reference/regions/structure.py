"""Structuring elements, the regions that come from them, and polynomial regression over both."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

Points = tuple[tuple[int, int], ...]
"""Offsets (dy, dx), in row-major order."""


def monomials(points: Points, order: int) -> np.ndarray:
    """The design matrix. Its columns are 1, dx, dy, dx², dx dy, dy², as far as the order goes."""
    dy, dx = np.array(points, float).T
    return np.stack([dx ** (degree - k) * dy**k for degree in range(order + 1) for k in range(degree + 1)], 1)


def basis(points: Points, order: int) -> np.ndarray:
    """The monomials made orthonormal in their order. A column that adds nothing, as on a line, is zero."""
    columns = monomials(points, order)
    for index, column in enumerate(columns.T):
        column -= columns[:, :index] @ (columns[:, :index].T @ column)
        length = np.linalg.norm(column)
        column *= 1 / length if length > 1e-9 else 0
    return np.where(np.abs(columns) > 1e-9, columns, 0)


def rank(points: Points, order: int) -> int:
    return int(basis(points, order).any(0).sum())


def shifted(element: Points, anchor: int) -> Points:
    """The region that puts this point of the element on the pixel."""
    y, x = element[anchor]
    return tuple((dy - y, dx - x) for dy, dx in element)


@dataclass(frozen=True)
class Structure:
    """Structuring elements, and the order of the polynomials that are fitted to their regions."""

    elements: tuple[Points, ...]
    order: int

    @property
    def terms(self) -> int:
        return (self.order + 1) * (self.order + 2) // 2

    @cached_property
    def anchors(self) -> tuple[tuple[int, int], ...]:
        """Each region as (element, point), less repeats and supersets. The symmetric one is first."""
        first = np.array(self.elements[0])
        symmetric = 0, int(np.square(first - first.mean(0)).sum(1).argmin())
        shifts = [(e, point) for e, element in enumerate(self.elements) for point in range(len(element))]
        distinct: dict[frozenset[tuple[int, int]], tuple[int, int]] = {}
        for e, point in [symmetric, *shifts]:
            distinct.setdefault(frozenset(shifted(self.elements[e], point)), (e, point))
        return tuple(
            anchor
            for region, anchor in distinct.items()
            if anchor == symmetric or not any(other < region for other in distinct)
        )

    @cached_property
    def regions(self) -> tuple[Points, ...]:
        return tuple(shifted(self.elements[e], point) for e, point in self.anchors)

    @cached_property
    def reach(self) -> int:
        """The largest offset in an element."""
        return max(int(np.abs(element).max()) for element in self.elements)

    @cached_property
    def radius(self) -> int:
        """The largest offset in a region."""
        return max(int(np.abs(region).max()) for region in self.regions)
