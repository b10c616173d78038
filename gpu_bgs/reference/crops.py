"""Squares of a picture, resized for another model."""

import numpy as np

from gpu_bgs.backends.launch import Job


def cut_crop(job: Job) -> None:
    samples = -(-job.side // job.size)
    pitch = np.float32(job.side) / np.float32(job.size * samples)
    offsets = (np.arange(job.size * samples, dtype=np.float32) + 0.5) * pitch
    left = min(max(job.left - 1, 0), job.width - 1)  # only these columns are read
    values = job.image[:, left : job.left + job.side + 1, :3]
    for corner, first in ((job.top, 0), (job.left, left)):  # along y, then along x
        places = corner + offsets - first
        position = np.clip(places - 0.5, 0, len(values) - 1)
        before = position.astype(int)
        low, high = values[before].astype(np.float32), values[np.minimum(before + 1, len(values) - 1)]
        inside = (places >= 0) & (places < len(values))
        values = ((low + (high - low) * (position % 1)[:, None, None]) * inside[:, None, None]).swapaxes(0, 1)
    means = values.reshape(job.size, samples, job.size, samples, -1).mean(axis=(1, 3))
    job.crop[:] = np.rint(means)
