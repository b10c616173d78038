"""The empty scene at the frame's own size, for a model whose cells are coarser."""

from functools import cache

import cv2
import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.detection.ingest import Ingest
from gpu_bgs.pixels.reading import Reading, point_at
from gpu_bgs.reference.keep_picture import keep_picture

_REFRESH_FRAMES = 64  # each row is renewed once in so many frames
_PEDESTAL = np.float32(8)  # added to both sides of a ratio, so that noise in the dark is no large gain


@cache
def _kernel(reading: Reading, scale: int) -> Kernel:
    return Kernel(keep_picture, "keep_picture.cu", reading.defines(scale=scale), (64, 1), (256, 1))


class Picture:
    """`unsure` is uint8 cells, not 0 where the last frame may not show the background."""

    def __init__(self, ingest: Ingest, unsure: Array) -> None:
        self._ingest, self._grid, self._unsure = ingest, ingest.grid, unsure
        self.levels = self._grid.backend.xp.zeros(self._grid.frame[:3], np.uint8)
        self._job = Job(_kernel(Reading(), 2), picture=self.levels, **self._grid.size, **ingest.job_fields)

    def refresh(self, learned: int) -> Launch:
        """Copy some rows of the ingested frame where they show the background; of the first frame, all."""
        grid, job = self._grid, self._job
        step = _REFRESH_FRAMES if learned else 1
        point_at(job, self._ingest.frame)
        job.first_row, job.row_step, job.unsure = learned % step, step, self._unsure if learned else None
        return Launch(_kernel(self._ingest.reading, grid.scale), job, grid.width, -(-grid.height // step))

    def lit_as(self, cells: np.ndarray) -> np.ndarray:
        """Return the picture's detail, scaled so that each cell has the level that is given for it."""
        grid = self._grid
        overhang = [(0, -side % grid.scale) for side in grid.frame[:2]]
        detail = np.pad(to_host(self.levels), [*overhang, (0, 0)], mode="edge") + _PEDESTAL
        means = cv2.resize(detail, (grid.width, grid.height), interpolation=cv2.INTER_AREA)
        gains = (cells + _PEDESTAL) / np.moveaxis(np.atleast_3d(means), 2, 0)
        watched = to_host(grid.watched)
        lit = detail[: grid.frame.height, : grid.frame.width] * grid.to_pixels(gains * watched)
        return lit - _PEDESTAL
