"""Images as planes of levels from 0 to 255."""

import cv2
import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.regions.strips import row_strips

_C = constants("regions/convert_plane.cu")


def is_extreme(levels: np.ndarray) -> np.ndarray:
    return (levels < _C.EXTREME_MARGIN) | (levels > _C.FULL - _C.EXTREME_MARGIN)


def gain_of(bounds: np.ndarray) -> float:
    """Levels per unit of the source image."""
    low, high = bounds.ravel().tolist()
    return _C.FULL / (high - low) if high > low else 0.0


def least_contrast(job: Job) -> float:
    """Of an object, in levels."""
    return max(job.min_contrast * gain_of(job.bounds), _C.LEAST_QUANTA * job.noise[_C.QUANTUM])


def _values(job: Job, rows: slice, reads: int) -> np.ndarray:
    pixels = job.image.reshape(job.height, job.width, -1)[rows].astype(np.float32)
    if reads == _C.LUMA:
        return job.sign * (pixels[..., :3] @ np.array([0.114, 0.587, 0.299], np.float32))
    return job.sign * (np.sqrt(pixels[..., 0] / job.unit) if reads == _C.ROOT else pixels[..., job.channel])


def find_row_bounds(job: Job, *, reads: int) -> None:
    for rows in row_strips(job.height, job.width):
        values = _values(job, rows, reads)
        job.bounds.reshape(-1, 2)[rows] = np.stack([values.min(1), values.max(1)], 1)


def load_plane(job: Job, *, reads: int) -> None:
    for rows in row_strips(job.height, job.width):
        job.plane[rows] = np.clip(
            (_values(job, rows, reads) - job.bounds[0]) * gain_of(job.bounds), 0, _C.FULL
        )


def store_plane(job: Job) -> None:
    low, high = job.bounds
    for rows in row_strips(job.height, job.width):
        values = np.clip(low + job.plane[rows] * ((high - low) / _C.FULL), low, high)
        job.image[rows, :, job.channel] = values if job.image.dtype.kind == "f" else np.rint(values)


def halve_plane(job: Job) -> None:
    for rows in row_strips(*job.halved.shape):
        strip = job.plane[2 * rows.start : 2 * rows.stop]
        even = np.pad(strip, [(0, side % 2) for side in strip.shape], mode="edge")
        job.halved[rows] = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
