"""The constants and encodings that the stages share."""

import cv2
import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job

C = constants("adaptive/judge_blobs.cu")


def unpack_variance(packed: np.ndarray) -> np.ndarray:
    return ((packed.astype(np.uint32) << 12) + (C.LEAST_EXPONENT << 23)).view(np.float32)


def pack_variance(variance: np.ndarray) -> np.ndarray:
    bits = np.maximum(variance, C.LEAST_VARIANCE, dtype=np.float32).view(np.uint32)
    return ((bits + 2048 - (C.LEAST_EXPONENT << 23)) >> 12).astype(np.uint16)


def unpack_planes(words: np.ndarray, width: int) -> np.ndarray:
    return np.unpackbits(words.view(np.uint8), axis=-1, count=width, bitorder="little").view(bool)


def pack_planes(words: np.ndarray, planes: dict[int, np.ndarray]) -> None:
    words[:] = 0
    for place, cells in planes.items():
        packed = np.packbits(cells, axis=-1, bitorder="little")
        words.view(np.uint8)[place, :, : packed.shape[1]] = packed


def has(flags: np.ndarray, place: int) -> np.ndarray:
    return flags & (1 << place) != 0


def as_flags(planes: dict[int, np.ndarray]) -> np.ndarray:
    return np.bitwise_or.reduce([cells.view(np.uint8) << place for place, cells in planes.items()])


def grey(planes: np.ndarray) -> np.ndarray:
    return planes.sum(0) * np.float32(1 / len(planes))


def is_blind(job: Job, level: np.ndarray) -> np.ndarray:
    """Where a blank frame says nothing."""
    return (job.scene[C.BLANK] != 0) & ((level < C.BLIND_BELOW) | (level > C.BLIND_ABOVE))


def share_in(seconds: float, time_constant: float) -> float:
    """The rate of a running mean with that time constant."""
    return seconds / (seconds + time_constant)


def dilated(cells: np.ndarray, radius: int) -> np.ndarray:
    """The greatest value in each square."""
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.dilate(cells.view(np.uint8) if cells.dtype == bool else cells, square).view(cells.dtype)


def gradient(image: np.ndarray) -> np.ndarray:
    """Central differences along x and y."""
    padded = np.pad(image, 1, mode="reflect")
    return np.stack([padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]])


def sampled(planes: np.ndarray) -> np.ndarray:
    """The cells that the light is fitted on: ... x NODES_Y x SUB (rows) x SUB (columns) x NODES_X."""
    height, width = planes.shape[-2:]
    rows, columns = (
        (2 * np.arange(nodes * C.SUB) + 1).reshape(nodes, C.SUB) * cells // (2 * nodes * C.SUB)
        for nodes, cells in ((C.NODES_Y, height), (C.NODES_X, width))
    )
    return planes[..., rows[:, :, None, None], columns.T]


def per_node(samples: np.ndarray) -> np.ndarray:
    return samples.sum((-3, -2))


def node_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """The least value with at least `share` of the weight at or below it; 0 if there is no weight."""
    order = np.argsort(values, axis=None)
    below = np.cumsum((weights.ravel()[order] * constants("adaptive/nodes.cuh").VOTES_PER_WEIGHT).astype(int))
    return float(values.ravel()[order[np.argmax(below >= share * below[-1])]]) if below[-1] else 0.0
