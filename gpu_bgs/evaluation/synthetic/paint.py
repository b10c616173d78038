"""Textures and types shared by the parts of a generated scene."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Size = tuple[int, int]  # width, height
Point = tuple[float, float]  # x, y, as fractions of the frame
Colour = tuple[float, float, float]  # blue, green, red
Field = NDArray[np.float32]


def mottle(rng: np.random.Generator, size: Size, cells: Size, depth: float) -> Field:
    """A height x width x 1 gain around 1 that varies by about `depth`, over `cells` across and down."""
    coarse = rng.standard_normal(cells[::-1], np.float32)
    smooth = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    return np.asarray(1 + depth * smooth[..., None], np.float32)


def blotches(rng: np.random.Generator, size: Size, grain: float, stretch: float = 1.0) -> Field:
    """Height x width of smooth noise with a deviation of about 1, in blots of `grain` pixels."""
    cells = int(size[0] / (grain * stretch)) + 2, int(size[1] / grain) + 2
    return mottle(rng, size, cells, 1)[..., 0] - np.float32(1)


def patches(rng: np.random.Generator, size: Size, softness: float) -> Field:
    """Height x width of 0 to 1: a few large areas that cover from a fifth to most of the frame."""
    heights = blotches(rng, size, size[1] * rng.uniform(0.3, 1.0))
    return np.clip((heights - float(np.quantile(heights[::8, ::8], rng.uniform(0.1, 0.8)))) / softness, 0, 1)


def in_colour(plane: NDArray[Any]) -> Field:
    return np.asarray(cv2.merge([plane] * 3), np.float32)
