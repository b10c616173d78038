"""The detector's options. They have the same names in Python, in TOML and as flags."""

import difflib
import math
import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Self

from gpu_bgs import shapes
from gpu_bgs.errors import InputError

PAPER_ONLY = ("window", "phi", "threshold", "init_frames")
PYTHON_ONLY = ("pixel_format",)
"""These describe a caller's arrays, so they are no flags or config keys: a source describes its own."""


def _option(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


def checked_number(
    name: str,
    value: Any,
    low: float = 0,
    high: float = math.inf,
    *,
    above: bool = False,
    below: bool = False,
    whole: bool = False,
) -> Any:
    """Return `value` as a plain, finite float or int in `low`..`high`. `above` and `below` omit an end."""
    is_number = isinstance(value, (float, numbers.Real)) and not isinstance(value, bool)
    if is_number and (abs(value) <= sys.float_info.max if isinstance(value, int) else math.isfinite(value)):
        on_an_open_end = (above and value == low) or (below and value == high)
        if low <= value <= high and not on_an_open_end and not (whole and value % 1):
            return int(value) if whole else float(value)
    bounds = f" above {low:g}" if above else f" of at least {low:g}" if low > -math.inf else ""
    if high < math.inf:
        upper = f"below {high:g}" if below else f"at most {high:g}"
        plain = low > -math.inf and not (above or below)
        bounds = f" from {low:g} to {high:g}" if plain else f"{bounds} and {upper}" if bounds else f" {upper}"
    raise InputError(f"{name} must be a {'whole ' * whole}number{bounds}, got {value!r:.80}.")


def checked_choice(name: str, value: Any, choices: Sequence[Any]) -> Any:
    if not any(isinstance(value, str | numbers.Real | None) and value == choice for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def checked_window(window: Any) -> int:
    if not isinstance(window, numbers.Integral) or window not in (3, 5, 7):
        raise InputError(f"window must be 3, 5 or 7, got {window!r}.")
    return int(window)


def strictness_of(sensitivity: Any) -> Any:
    """The factor on a detector's limits for squared differences, for a number or an array."""
    return 16 ** (0.5 - sensitivity)


def _checked_method(name: str, method: Any) -> str:
    if not isinstance(method, str) or method not in ("adaptive", "paper"):
        raise InputError(f"{name} must be 'adaptive' or 'paper', got {method!r}.")
    return method


def _checked_switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, got {value!r}.")
    return value


def _checked_threshold(name: str, value: Any) -> float | str:
    return value if isinstance(value, str) and value == "local" else checked_number(name, value)


def _checked_zones(name: str, value: Any) -> dict[str, shapes.Zone] | None:
    zones = shapes.checked_zones(value)
    for zone_name, zone in (zones or {}).items():
        if isinstance(zone, dict):
            for key in zone.keys() & shapes.ZONE_SETTINGS:
                zone[key] = _CHECKS[key](f"{name}.{zone_name}.{key}", zone[key])
    return zones


_positive = partial(checked_number, above=True)
_count = partial(checked_number, low=1, whole=True)
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "method": _checked_method,
    "sensitivity": partial(checked_number, high=1),
    "min_size": partial(_positive, high=1e9),  # its square must be a number too
    "zones": _checked_zones,
    "exclude": lambda _, value: shapes.checked_exclude(value),
    "lines": lambda _, value: shapes.checked_lines(value),
    "absorb_after": _positive,
    "fps": _positive,
    "max_height": _count,
    "max_fps": _positive,
    "min_duration": checked_number,
    "event_gap": checked_number,
    "pixel_format": partial(checked_choice, choices=("bgr", "rgb", "nv12", "yuv420p")),
    "white": _positive,
    "black": partial(checked_number, low=-math.inf),
    "denoise": _checked_switch,
    "window": lambda _, value: checked_window(value),
    "phi": _positive,
    "threshold": _checked_threshold,
    "init_frames": _count,
}
"""Each takes an option's name and value, and returns the value in its plain form."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """Checked detector options. `zones` and `exclude` end as lists of points, or as boolean masks."""

    method: str = _option("adaptive", "'adaptive', or 'paper' for the published test alone.")
    sensitivity: float = _option(0.5, "0 to 1. Higher finds fainter objects, and more false ones.")
    min_size: float | None = _option(
        None, "Smallest object, as a side in source pixels. Follows the frame size."
    )
    zones: Any = _option(None, "Where to detect: named polygons in fractions of the frame, or a mask image.")
    exclude: Any = _option(None, "Where not to: polygons in fractions of the frame, or a mask image.")
    lines: Any = _option(None, "Where to count crossings: named pairs of points, in fractions of the frame.")
    absorb_after: float = _option(60.0, "Seconds until a stopped object becomes background.")
    fps: float = _option(30.0, "Frames per second, for frames that come without a time.")
    max_height: int | None = _option(None, "Work on at most this many rows. Masks keep the source's size.")
    max_fps: float | None = _option(None, "Look at no more than this many frames per second.")
    min_duration: float = _option(0.1, "Seconds of motion that confirm an object, and start an event.")
    event_gap: float = _option(2.0, "Seconds of quiet that end an event.")
    pixel_format: str = _option("bgr", "How frames are laid out: 'bgr', 'rgb', 'nv12' or 'yuv420p'.")
    white: float | None = _option(None, "The value of full brightness. Found for 16-bit and thermal data.")
    black: float = _option(0.0, "The value of black, beside `white`.")
    denoise: bool = _option(False, "Filter each frame first. For impulse noise.")
    window: int = _option(7, "Method 'paper': the window's side, 3, 5 or 7.")
    phi: float = _option(0.1, "Method 'paper': the noise variance over the variance of the offset's prior.")
    threshold: float | str | None = _option(
        None, "Method 'paper': a fixed score, or 'local'. By default it follows the frame's median score."
    )
    init_frames: int = _option(25, "Method 'paper': frames that are averaged into the background.")

    def __post_init__(self) -> None:
        values = vars(self)
        try:
            for name, check in _CHECKS.items():
                if values[name] is not None or getattr(Options, name) is not None:
                    values[name] = check(name, values[name])
            for name in _CHECKS:
                self._check_against_others(name)
        except InputError as error:
            error.option = name
            raise

    def _check_against_others(self, name: str) -> None:
        if name == "white" and self.white is not None and self.white <= self.black:
            raise InputError(f"white must be above black, got white={self.white:g} and black={self.black:g}.")
        if name == "exclude":
            shapes.check_something_is_watched(list(self.zone_shapes.values()), self.exclude)
        if name in PAPER_ONLY and self.method != "paper" and getattr(self, name) != getattr(Options, name):
            raise InputError(f"{name} is an option of method='paper', but the method is {self.method!r}.")
        if (
            name == "threshold"
            and self.threshold is not None
            and (zones := self.zone_settings("sensitivity"))
        ):
            raise InputError(
                f"threshold leaves zones.{min(zones)}.sensitivity without effect. Remove one of them."
            )

    @classmethod
    def from_mapping(cls, options: Mapping[str, Any]) -> Self:
        """Make options from names that may be misspelt."""
        known = [option.name for option in fields(cls)]
        for name in options:
            if name not in known:
                near = difflib.get_close_matches(name, known, n=1)
                hint = f"Did you mean {near[0]!r}?" if near else f"The options are {', '.join(known)}."
                raise InputError(f"There is no option {name!r}. {hint}")
        return cls(**options)

    @property
    def zone_shapes(self) -> dict[str, shapes.Shape]:
        """Each zone's polygon or boolean mask, by name."""
        return {name: shapes.shape_of(zone) for name, zone in (self.zones or {}).items()}

    def zone_settings(self, option: str) -> dict[str, float]:
        """The zones that have their own `sensitivity` or `min_size`, with its value."""
        zones = (self.zones or {}).items()
        return {name: zone[option] for name, zone in zones if isinstance(zone, dict) and option in zone}

    @property
    def finest_size(self) -> float | None:
        """The least `min_size` of the camera and its zones, if any is set."""
        return min(filter(None, [self.min_size, *self.zone_settings("min_size").values()]), default=None)

    @property
    def strictness(self) -> float:
        return strictness_of(self.sensitivity)

    def as_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Options) and _comparable(vars(self)) == _comparable(vars(other))


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return [(name, _comparable(item)) for name, item in value.items()]
    return (value.shape, value.tobytes()) if hasattr(value, "tobytes") else value
