"""The empty scene at the frame's own size, for a model whose cells are coarser."""

from functools import cache

import cv2
import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.detection.grid import Grid, Reading
from gpu_bgs.reference.adaptive.learning import keep_picture
from gpu_bgs.reference.adaptive.shared import C

_REFRESH_FRAMES = 64  # each row is renewed once in so many frames


@cache
def _kernel(reading: Reading) -> Kernel:
    return Kernel(keep_picture, "adaptive/keep_picture.cu", reading.defines(), (64, 1), (256, 1))


class Picture:
    def __init__(self, grid: Grid, squares: Array, limits: Array) -> None:
        self._grid = grid
        self.levels = grid.backend.xp.zeros(grid.frame[:3], np.uint8)
        arrays = {"squares": squares, "limits": limits, "picture": self.levels}
        self._job = Job(_kernel(Reading(2, 1, "u8", 1)), **arrays, **grid.frame_fields)

    def refresh(self, frame: Array, learned: int) -> Launch:
        """Copy some rows of a frame where they show the background; of the first frame, all."""
        grid, job = self._grid, self._job
        step = _REFRESH_FRAMES if learned else 1
        job.frame, job.first_row, job.row_step = frame, learned % step, step
        return Launch(_kernel(grid.reading(frame)), job, grid.width, -(-grid.height // step))

    def lit_as(self, cells: np.ndarray) -> np.ndarray:
        """Return the picture's detail, scaled so that each cell has the level that is given for it."""
        grid = self._grid
        overhang = [(0, -side % grid.scale) for side in grid.frame[:2]]
        detail = np.pad(to_host(self.levels), [*overhang, (0, 0)], mode="edge") + np.float32(C.BLACK)
        means = cv2.resize(detail, (grid.width, grid.height), interpolation=cv2.INTER_AREA)
        gains = (cells + C.BLACK) / np.moveaxis(np.atleast_3d(means), 2, 0)
        watched = to_host(grid.watched)
        lit = detail[: grid.frame.height, : grid.frame.width] * grid.to_pixels(gains * watched)
        return lit - np.float32(C.BLACK)
