"""What the twins of the adaptive detector's stages share: `model.cuh` and `nodes.cuh`."""

from functools import cache
from types import SimpleNamespace

import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job

C = SimpleNamespace(
    **{
        name: value
        for stage in ("align", "fit_light", "describe", "decide", "confirm", "learn")
        for name, value in vars(constants(f"adaptive/{stage}.cu")).items()
    }
)


def share_in(seconds: float, time_constant: float) -> float:
    """The rate of a running mean with that time constant."""
    return seconds / (seconds + time_constant)


def floored(variance: np.ndarray) -> np.ndarray:
    return variance + C.NOISE_FLOOR**2


def colour_of(channels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Brightness, and the opponent colours red-blue and green-magenta."""
    if len(channels) == 1:
        return channels[0], np.zeros_like(channels[0]), np.zeros_like(channels[0])
    blue, green, red = channels
    return (blue + green + red) * (1 / 3), 0.5 * (red - blue), 0.5 * green - 0.25 * (blue + red)


def whole_shift(job: Job) -> tuple[int, int]:
    return round(float(job.scene[C.SHIFT_X])), round(float(job.scene[C.SHIFT_Y]))


def moved(image: np.ndarray, dx: int, dy: int, shape: tuple[int, int]) -> np.ndarray:
    """An image of `shape` that holds at (x, y) what `image` does at (x + dx, y + dy), and 0 beyond it."""
    result = np.zeros((*image.shape[:-2], *shape), image.dtype)
    top, left = max(-dy, 0), max(-dx, 0)
    part = image[..., top + dy :, left + dx :][..., : max(shape[0] - top, 0), : max(shape[1] - left, 0)]
    result[..., top : top + part.shape[-2], left : left + part.shape[-1]] = part
    return result


def padded(job: Job, cells: np.ndarray) -> np.ndarray:
    """A plane of the frame's cells at the model's size."""
    return np.pad(cells, [(0, job.height - job.rows), (0, job.width - job.columns)], mode="edge")


def toe(level: np.ndarray) -> np.ndarray:
    return np.minimum(level, 0) ** 2


@cache
def interpolation(length: int, cells: int, knots: int) -> np.ndarray:
    """The length x knots matrix of linear interpolation between knots that are spread over `cells`."""
    places = np.clip((np.arange(length) + 0.5) * knots / cells - 0.5, 0, knots - 1)
    return np.maximum(1 - np.abs(places[:, None] - np.arange(knots)), 0).astype(np.float32)


def per_node(samples: np.ndarray) -> np.ndarray:
    return samples.sum((-3, -2))


def node_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """The least value with at least `share` of the weight at or below it; 0 if there is no weight."""
    order = np.argsort(values, axis=None)
    below = np.cumsum((weights.ravel()[order] * C.VOTES_PER_WEIGHT).astype(int))
    return float(values.ravel()[order[np.argmax(below >= share * below[-1])]]) if below[-1] else 0.0
