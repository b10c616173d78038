"""The paper's change test, on a pair of images."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gpu_bgs.backends import Backend, backend_for
from gpu_bgs.backends.images import (
    PIXEL_TYPES,
    check_values,
    checked_image,
    colour_channels,
    fills_range,
    levels_of,
)
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.errors import InputError
from gpu_bgs.options import checked_number, checked_window
from gpu_bgs.reference.change_test import change_test


class Disturbance(NamedTuple):
    """The fit of `frame = alpha * background**gamma + beta` around each pixel, on the scale 0..255.

    For colour images `alpha`, `beta` and `gamma` have a channel axis, and `score` is the largest of the
    channels' scores.
    """

    alpha: Array
    beta: Array
    gamma: Array
    score: Array


@cache
def change_kernel(window: int, channels: int, pixel: str, pixel_step: int, maps: bool = False) -> Kernel:
    defines: dict[str, int | str] = {"WINDOW": window, "CHANNELS": channels, "PIXEL": pixel}
    defines |= {"PIXEL_STEP": pixel_step, "MAPS": int(maps)}
    return Kernel(change_test, "change_test.cu", defines, gpu_tile=(32, 16), threads=512)


def fit_disturbance(
    background: Any,
    frame: Any,
    window: int = 7,
    phi: float = 0.1,
    *,
    white: float | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> Disturbance:
    """Fit the model of light and camera changes in a window around each pixel.

    Args:
        background, frame: Images of one size, grey or colour; uint8, uint16 or float.
        window: The window's side: 3, 5 or 7.
        phi: The noise variance over the variance of the prior on beta.
        white: The value of full brightness: 255, 65535 or 1.0 by default.
        backend: "auto", "cuda", "cuda:N", "cpu" or "numpy".
        threads: The most threads that the "cpu" backend uses.

    Returns:
        float32 maps, on the GPU if the frame is.

    Example:
        >>> background = np.random.default_rng(0).integers(40, 200, (32, 32), np.uint8)
        >>> round(float(fit_disturbance(background, background // 2).alpha.mean()), 2)
        0.5
    """
    return Disturbance(**_test(background, frame, window, phi, white, backend, threads, maps=True))


def change_score(
    background: Any,
    frame: Any,
    window: int = 7,
    phi: float = 0.1,
    *,
    white: float | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> Array:
    """Score how badly a change of light or of the camera explains each pixel's window.

    The arguments are those of `fit_disturbance`. The score is float32, and infinite where alpha is not
    positive or gamma is negative.

    Example:
        >>> background = np.random.default_rng(0).integers(40, 200, (32, 32), np.uint8)
        >>> dimmed, other = change_score(background, background // 2), change_score(background, background.T)
        >>> bool(dimmed.max() < other.mean())
        True
    """
    return _test(background, frame, window, phi, white, backend, threads, maps=False)["score"]


def _test(
    background: Any,
    frame: Any,
    window: int,
    phi: float,
    white: float | None,
    name: str | Backend,
    threads: int | None,
    *,
    maps: bool,
) -> dict[str, Array]:
    window, phi = checked_window(window), checked_number("phi", phi, above=True)
    white = None if white is None else checked_number("white", white, above=True)
    backend = backend_for(name, threads, (frame, background))
    with backend.scope((frame, background)):
        x, y = checked_image(background, backend, "background"), checked_image(frame, backend)
        (height, width), channels = y.shape[:2], colour_channels(y)
        if (*x.shape[:2], colour_channels(x)) != (height, width, channels):
            raise InputError(
                f"Expected the background's shape {tuple(background.shape)}, got {tuple(frame.shape)}."
            )
        for image, what in ((x, "background"), (y, "frame")):
            check_values(image, levels_of(image.dtype, white), what)
        if white is None and not fills_range(x, "background"):
            fills_range(y)
        levels = levels_of(y.dtype, white)
        if (x.dtype, x.shape) != (y.dtype, y.shape):  # rare, so not worth more kernels
            x, y = (image[..., :3] * np.float32(levels_of(image.dtype, white).gain) for image in (x, y))
            levels = levels_of(y.dtype, 255)

        outputs = {"score": backend.xp.empty((height, width), np.float32)}
        if maps:
            shape = (height, width) if channels == 1 else (height, width, channels)
            outputs |= {name: backend.xp.empty(shape, np.float32) for name in ("alpha", "beta", "gamma")}
        kernel = change_kernel(window, channels, PIXEL_TYPES[y.dtype], y.shape[2], maps)
        job = Job(kernel, width=width, height=height, phi=phi, **levels._asdict(), **outputs)
        job.background, job.frame = backend.upload(x), backend.upload(y)
        backend.run([[Launch(kernel, job, width, height)]])
        return {name: backend.result(array, like=frame)() for name, array in outputs.items()}
