"""Patterns of light, as height x width x 3 gains. Multiply them to combine them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .paint import Colour, Field, Point, Size


def coordinates(size: Size, origin: Point) -> tuple[Field, Field]:
    """Each pixel's offset from `origin`, across and down, in frame heights."""
    width, height = size
    across = (np.arange(width, dtype=np.float32) - np.float32(origin[0] * width)) / height
    down = (np.arange(height, dtype=np.float32) - np.float32(origin[1] * height)) / height
    return across[None, :], down[:, None]


def lit(share: Field, gain: float | Colour) -> Field:
    """`gain` where `share` is 1, and 1 where it is 0."""
    return np.asarray(cv2.merge([1 + share * float(g - 1) for g in np.broadcast_to(gain, 3)]), np.float32)


def lamp(size: Size, centre: Point, radius: float, gain: float | Colour) -> Field:
    """A pool of light that fades smoothly."""
    across, down = coordinates(size, centre)
    return lit(np.exp(-(across**2) / (2 * radius**2)) * np.exp(-(down**2) / (2 * radius**2)), gain)


def spot(size: Size, centre: Point, radius: float, gain: float | Colour) -> Field:
    """A disc of light with a hard edge."""
    across, down = coordinates(size, centre)
    return lit(hard_edge(radius - np.hypot(across, down)), gain)


def beam(size: Size, through: Point, width: float, gain: float | Colour) -> Field:
    """A slanting band of light with hard edges, as of sun through a door."""
    across, down = coordinates(size, through)
    return lit(hard_edge(width / 2 - np.abs(0.8 * across + 0.6 * down)), gain)


def hard_edge(depth_inside: NDArray[np.floating]) -> Field:
    """From 0 to 1 within two pixels of a frame 240 high."""
    return np.clip(0.5 + 120 * depth_inside, 0, 1)


def rolling_bands(size: Size, phase: float, depth: float, bands: float = 3.0) -> Field:
    """Mains flicker through a rolling shutter. The bands move by one period as `phase` grows by 1."""
    rows = 1 + depth * np.sin(2 * np.pi * (bands * np.arange(size[1]) / size[1] + phase))
    return np.repeat(rows.astype(np.float32), 3 * size[0]).reshape(size[1], size[0], 3)
