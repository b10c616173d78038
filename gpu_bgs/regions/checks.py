"""Checking an option that has a few choices."""

from collections.abc import Sequence
from numbers import Real

from gpu_bgs.errors import InputError


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if not any(isinstance(value, str | Real | None) and value == choice for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
