"""The detector's options. They have the same names in Python, in TOML and as flags."""

import difflib
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from gpu_bgs.detection.zones import checked_exclude, checked_zones
from gpu_bgs.errors import InputError

PAPER_ONLY = ("window", "phi", "threshold", "init_frames")


def _option(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


def checked_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False, whole: bool = False
) -> Any:
    """Return `value` as a plain, finite float or int in `low`..`high`; `above` leaves `low` out."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not low <= value <= high or (above and value == low) or (whole and value % 1):
        bounds = f" above {low:g}" if above else f" of at least {low:g}" if low > -math.inf else ""
        bounds = f" from {low:g} to {high:g}" if high < math.inf else bounds
        raise InputError(f"{name} must be a {'whole ' * whole}number{bounds}, got {value!r}.")
    return int(value) if whole else float(value)


def checked_window(window: Any) -> int:
    if not isinstance(window, numbers.Integral) or window not in (3, 5, 7):
        raise InputError(f"window must be 3, 5 or 7, got {window!r}.")
    return int(window)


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
    absorb_after: float = _option(60.0, "Seconds until a stopped object becomes background.")
    fps: float = _option(30.0, "Frames per second, for frames that come without a time.")
    max_height: int | None = _option(None, "Work on at most this many rows. Masks keep the source's size.")
    max_fps: float | None = _option(None, "Look at no more than this many frames per second.")
    min_duration: float = _option(0.1, "Seconds of motion that start an event.")
    event_gap: float = _option(2.0, "Seconds of quiet that end an event.")
    white: float | None = _option(None, "The value of full brightness: 255, 65535 or 1.0, by type.")
    black: float = _option(0.0, "The value of black, for data in a narrow band such as thermal frames.")
    denoise: bool = _option(False, "Filter each frame first. For impulse noise.")
    window: int = _option(7, "Method 'paper': the window's side, 3, 5 or 7.")
    phi: float = _option(0.1, "Method 'paper': the noise variance over the variance of the offset's prior.")
    threshold: float | str | None = _option(
        None, "Method 'paper': a fixed score, or 'local'. By default it follows the frame's median score."
    )
    init_frames: int = _option(25, "Method 'paper': frames that are averaged into the background.")

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in ("adaptive", "paper"):
            raise InputError(f"method must be 'adaptive' or 'paper', got {self.method!r}.")
        if not isinstance(self.denoise, bool):
            raise InputError(f"denoise must be true or false, got {self.denoise!r}.")
        limits: dict[str, dict[str, Any]] = {
            "sensitivity": {"high": 1},
            "min_size": {"above": True},
            "absorb_after": {"above": True},
            "fps": {"above": True},
            "max_height": {"low": 1, "whole": True},
            "max_fps": {"above": True},
            "min_duration": {},
            "event_gap": {},
            "white": {"above": True},
            "black": {"low": -math.inf},
            "phi": {"above": True},
            "init_frames": {"low": 1, "whole": True},
        }
        if not (isinstance(self.threshold, str) and self.threshold == "local"):
            limits["threshold"] = {}
        values = vars(self)
        for name, limit in limits.items():
            if values[name] is not None or getattr(Options, name) is not None:
                values[name] = checked_number(name, values[name], **limit)
        values.update(
            window=checked_window(self.window),
            zones=checked_zones(self.zones),
            exclude=checked_exclude(self.exclude),
        )
        if self.white is not None and self.white <= self.black:
            raise InputError(f"white must be above black, got white={self.white:g} and black={self.black:g}.")
        for name in PAPER_ONLY:
            if self.method != "paper" and values[name] != getattr(Options, name):
                raise InputError(f"{name} is an option of method='paper', but the method is {self.method!r}.")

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
    def strictness(self) -> float:
        """The factor on a detector's limits for squared differences."""
        return 16 ** (0.5 - self.sensitivity)

    def as_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Options) and _comparable(vars(self)) == _comparable(vars(other))


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return [(name, _comparable(item)) for name, item in value.items()]
    return (value.shape, value.tobytes()) if hasattr(value, "tobytes") else value
