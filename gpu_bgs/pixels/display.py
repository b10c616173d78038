"""Frames of any depth as 8-bit pictures to look at."""

from typing import Any

import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.backends.images import levels_of
from gpu_bgs.backends.launch import Array
from gpu_bgs.options import Options
from gpu_bgs.pixels.yuv import YuvImage
from gpu_bgs.reference.follow_range import fit_range, sample


def white_of(frame: Any, options: Options) -> float | None:
    """Return the `white` that a frame is shown by. YUV states its range, so none is looked for in it."""
    return options.white or (np.iinfo(frame.dtype).max if isinstance(frame, YuvImage) else None)


def to_8_bits(image: Array, white: float | None = None, black: float = 0.0) -> Array:
    """Return an image as uint8, on the host or the GPU as it is. uint8 itself is returned unchanged.

    Without `white`, 12-bit and thermal data get the range that the detector would choose for this frame.
    """
    if image.dtype == np.uint8:
        return image
    is_float, stated = image.dtype.kind == "f", white is not None or black != 0
    black, gain = levels_of(image.dtype, white, black)
    if not stated:
        _, values, steps = sample(np.atleast_3d(to_host(image)))
        if np.abs(values).max() > 2 if is_float else (values % 257).any():
            fit, _ = fit_range(values, steps, is_float=is_float)
            black, gain = float(fit.black), 255 / float(fit.white - fit.black)
    return ((image - np.float32(black)) * np.float32(gain) + 0.5).clip(0, 255).astype(np.uint8)
