"""Checks of the options that this package's functions share."""

import math
from collections.abc import Sequence
from numbers import Real

from gpu_bgs.errors import InputError


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if not any(isinstance(value, str | Real | None) and value == choice for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_between(name: str, value: object, low: float = 0, high: float = math.inf) -> None:
    """Both ends are excluded."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        bounds = f"above {low}" if high == math.inf else f"between {low} and {high}"
        raise InputError(f"{name} must be a number {bounds}; got {value!r}.")
