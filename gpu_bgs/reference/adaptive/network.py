"""The network's convolution, and its levels, in which sleeping patches hold nothing."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def convolve(weights: np.ndarray, image: np.ndarray, window: int) -> np.ndarray:
    """Filter height x width x channels. A window of 2 halves the size; the weights' last row is the bias."""
    border, step = window // 3, 2 if window == 2 else 1
    image = np.pad(image, [(border, border), (border, border), (0, 0)])
    windows = sliding_window_view(image, (window, window), (0, 1))[::step, ::step].transpose(0, 1, 3, 4, 2)
    sums = windows.reshape(-1, len(weights) - 1) @ weights[:-1] + weights[-1]
    return sums.reshape(*windows.shape[:2], -1)


def rectified(sums: np.ndarray) -> np.ndarray:
    return np.maximum(sums, 0)


def doubled(image: np.ndarray, times: int = 2) -> np.ndarray:
    return image.repeat(times, 0).repeat(times, 1)


def awake_in(awake: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The patches' flags as height x width x 1 of a level."""
    return doubled(awake != 0, len(level) // len(awake))[..., None]


def load(awake: np.ndarray, own: np.ndarray, coarser: np.ndarray | None) -> np.ndarray:
    sums = np.where(awake_in(awake, own), own, 0)
    if coarser is not None:
        sums += np.where(awake_in(awake, own), doubled(coarser), 0)
    return rectified(sums)


def store(awake: np.ndarray, level: np.ndarray, sums: np.ndarray) -> None:
    np.copyto(level, sums, where=awake_in(awake, level))
