"""Structuring elements, as callers name or draw them."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpu_bgs.errors import InputError
from gpu_bgs.reference.regions.structure import Points, Structure, basis, rank

Elements: TypeAlias = str | NDArray[Any] | Sequence[str | NDArray[Any]]

MAX_SIDE = 7
MAX_REGIONS = 128  # the kernels unroll their loops over regions
_DEFAULT_SIDES = {"square": 3, "cross": 3, "disk": 5, "lines": 5}


def structure_of(elements: Elements, order: int | None) -> Structure:
    """Check elements against an order. Without one, it is 1 if every element is large enough, else 0."""
    listed = elements if isinstance(elements, list | tuple) else [elements]
    shapes = [
        points for item in listed for points in (_named(item) if isinstance(item, str) else [_drawn(item)])
    ]
    if not shapes:
        raise InputError("Expected at least one structuring element, got none.")
    return _checked(tuple(shapes), order)


@cache
def _checked(elements: tuple[Points, ...], order: int | None) -> Structure:
    if order is None:
        order = int(all(_supports(element, 1) for element in elements))
    for element in elements:
        if not _supports(element, order):
            raise InputError(
                f"An element of {len(element)} points is too small for order {order}: each point must be "
                "predictable from the others, with two to spare. Use a larger element or a lower order."
            )
    structure = Structure(elements, order)
    if not 1 < len(structure.regions) <= MAX_REGIONS:
        raise InputError(f"The elements give {len(structure.regions)} regions; the limit is {MAX_REGIONS}.")
    return structure


def _supports(element: Points, order: int) -> bool:
    leverages = np.square(basis(element, order)).sum(1)
    return len(element) - rank(element, order) >= 2 and bool(leverages.max() < 0.999)


@cache
def _named(text: str) -> list[Points]:
    found = re.fullmatch(rf"({'|'.join(_DEFAULT_SIDES)})([357])?", text)
    if not found:
        raise InputError(
            "An element's name is square, cross, disk or lines, with a side of 3, 5 or 7 if you like "
            f"(as in square5); got {text!r}."
        )
    radius = int(found[2] or _DEFAULT_SIDES[found[1]]) // 2
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    footprints = {
        "square": [np.ones_like(y)],
        "cross": [y * x == 0],
        "disk": [y**2 + x**2 <= radius**2 + (radius > 1)],
        "lines": [y == 0, x == 0, y == x, y == -x],
    }
    return [_drawn(footprint) for footprint in footprints[found[1]]]


def _drawn(footprint: object) -> Points:
    if not isinstance(footprint, np.ndarray) or footprint.ndim != 2 or not footprint.any():
        raise InputError(
            f"An element is a name or a 2-D NumPy array that is not all zero; got {footprint!r}."
        )
    points = np.argwhere(footprint)
    if (side := np.ptp(points, axis=0).max() + 1) > MAX_SIDE:
        raise InputError(f"An element may be at most {MAX_SIDE} pixels across; got {side}.")
    return tuple((dy, dx) for dy, dx in (points - (points.min(0) + points.max(0)) // 2).tolist())
