"""Checks the images that callers bring, and says how their values map to grey levels 0..255.

| dtype | default `white` |
|---|---|
| uint8 | 255 |
| uint16 | 65535 |
| float16, float32, float64 | 1.0 |
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpu_bgs.backends import Backend, to_host
from gpu_bgs.backends.launch import Array
from gpu_bgs.errors import InputError

MAX_SIDE = 16_384
NARROW_BAND = 16
"""Values that span fewer grey levels than this do not show that they use their type's range."""
PIXEL_TYPES = {np.dtype(np.uint8): "u8", np.dtype(np.uint16): "u16", np.dtype(np.float32): "float"}
"""The kernels' names for the dtypes that `checked_image` returns."""


class Levels(NamedTuple):
    """level = (value - black) * gain"""

    black: float
    gain: float


def checked_image(image: Any, backend: Backend, what: str = "frame") -> Array:
    """Return an image as height x width x channels of uint8, uint16 or float32, where it already is."""
    if not hasattr(image, "shape"):
        hint = " Did reading it fail?" if image is None else ""
        raise InputError(
            f"Expected the {what} as an array, got {'None' if image is None else type(image).__name__}.{hint}"
        )
    shape = tuple(image.shape)
    if len(shape) not in (2, 3) or shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(
            f"Expected the {what} as height x width, or with 1, 3 or 4 channels last, got shape {shape}."
        )
    if min(shape) == 0 or max(shape) > MAX_SIDE:
        raise InputError(f"Expected the {what} to have sides of 1 to {MAX_SIDE:,} pixels, got shape {shape}.")
    image = backend.view(image)
    if image.dtype.kind == "f":
        with np.errstate(over="ignore"):  # too large for float32 becomes inf, which is refused later
            image = image.astype(np.float32, copy=False)
    elif image.dtype.kind == "u" and image.dtype.itemsize == 2:
        image = image.astype(np.uint16, copy=False)  # either byte order
    elif image.dtype != np.uint8:
        raise InputError(f"Expected the {what} as uint8, uint16 or float, got {image.dtype}.")
    return image if image.ndim == 3 else image[..., None]


def colour_channels(image: Array) -> int:
    """Return 1 or 3: alpha does not count."""
    return min(image.shape[2], 3)


@lru_cache
def levels_of(dtype: np.dtype, white: float | None, black: float = 0.0) -> Levels:
    if white is None:
        white = 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)
    if white <= black:
        raise InputError(f"white must be above black, got white={white:g} and black={black:g}.")
    return Levels(black, 255 / (white - black))


def check_values(image: Array, levels: Levels | None, what: str = "frame") -> None:
    """Refuse NaN, infinity and values far outside the levels, if any. Plain integers are not read at all."""
    black, span = (levels.black, 255 / levels.gain) if levels else (0, math.inf)
    if image.dtype.kind == "u" and black == 0 and 256**image.dtype.itemsize - 1 <= 2 * span:
        return
    colours = image[..., :3]
    low, high = to_host(np.stack([colours.min(), colours.max()])).tolist()
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError(f"Expected finite values in the {what}, got NaN or infinity.")
    # With `black` set, a dead pixel or a hot object may lie anywhere.
    if black == 0 and (high > 2 * span or low < -span / 2):
        raise InputError(
            f"Expected the {what}'s values from 0 to white={span:g}, got {low:g} to {high:g}. "
            "Set `white` to the value of full brightness (and `black`, if that is not 0)."
        )


def holds_measurements(image: Array) -> bool:
    """Tell whether floats are temperatures or counts: not a picture near 0..1, nor a cast uint8."""
    sample = _sample(image)
    return bool(np.abs(sample).max() > 2 and not np.array_equal(sample, sample.round().clip(0, 255)))


def _sample(image: Array) -> np.ndarray:
    height, width = image.shape[:2]
    return to_host(image[:: 1 + height // 64, :: 1 + width // 64, :3]).ravel()


def fills_range(image: Array, what: str = "frame") -> bool:
    """Tell whether an image proves its dtype's default `white` right; refuse one that proves it wrong.

    12-bit or thermal data in uint16 has fine detail in a narrow band. A dark or flat 8-bit picture that
    was scaled up has a narrow band too, but no steps finer than a grey level, and proves nothing.
    """
    if image.dtype == np.uint8:
        return True
    sample = _sample(image)
    low, high = np.quantile(sample, [0.002, 0.998])
    level = 1 / levels_of(image.dtype, None).gain
    if (high if image.dtype.kind == "f" else high - low) > NARROW_BAND * level:
        return True
    if len(np.unique(sample[(sample >= low) & (sample <= high)])) > 1.5 * (high - low) / level + 2:
        raise InputError(
            f"The {what}'s values lie in a narrow band, {low:g} to {high:g} of {255 * level:g}. Set `white` "
            "to the value of full brightness (4095 for 12 bits); for thermal data set `black` and `white` "
            "to the ends of the band."
        )
    return False
