"""Textures and types shared by the parts of a generated scene."""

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
