"""Where in the picture things moved, and how much."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_bgs.backends import to_host
from gpu_bgs.detection.result import Detection

SIDE = 240
"""The map has at most this many cells along each side."""
_SAMPLE_EVERY = 0.4
_OPACITY = 0.8


class HeatMap:
    """Counts, for each cell, the samples in which a moving object covered it.

    A mask is only made when it is read, so reading few of them keeps the cost low.
    """

    def __init__(self) -> None:
        self._counts: NDArray[np.float32] | None = None
        self._sampled_at = -np.inf

    def add(self, found: Detection, time: float) -> None:
        if time - self._sampled_at < _SAMPLE_EVERY:
            return
        if not (boxes := [thing.box for thing in found.objects if thing.moving]):
            return
        self._sampled_at = time
        step = -(-max(found.mask.shape) // SIDE)
        covered = to_host(found.mask[::step, ::step]) > 0
        moving = np.zeros_like(covered)
        for x, y, width, height in boxes:
            moving[y // step : (y + height) // step + 1, x // step : (x + width) // step + 1] = True
        if self._counts is None:
            self._counts = np.zeros(covered.shape, np.float32)
        elif self._counts.shape != covered.shape:  # The frames have changed size.
            self._counts = np.asarray(cv2.resize(self._counts, covered.shape[::-1]), np.float32)
        self._counts += covered & moving

    def paint(self, picture: NDArray[Any]) -> NDArray[np.uint8]:
        """The heat over a dim, grey copy of a BGR picture."""
        dim = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[..., None].repeat(3, axis=2) * 0.6
        if self._counts is None or not self._counts.any():
            return dim.astype(np.uint8)
        heat = cv2.resize(cv2.GaussianBlur(self._counts, (0, 0), 1.5), picture.shape[1::-1])
        # The square root keeps a single passer-by visible beside a busy road.
        level = np.sqrt(heat / heat.max())
        colours = cv2.applyColorMap((50 + 205 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
        opacity = _OPACITY * np.minimum(2 * heat, 1)[..., None]
        return (dim + opacity * (colours - dim)).astype(np.uint8)
