"""From a frame to cells."""

import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.frame import as_bgr, stored_values


def reduce(job: Job, *, scale: int, layout: int, channels: int, turns: int) -> None:
    steps = constants("reduce.cu").LEVEL_STEPS
    frame = stored_values(job, layout, channels, turns)
    overhang = (job.height * scale - job.frame_height, job.width * scale - job.frame_width)
    if any(overhang):
        frame = np.pad(frame, [(0, overhang[0]), (0, overhang[1]), (0, 0)], mode="edge")
    columns = frame.reshape(job.height, scale, job.width, scale, channels).sum(1, dtype=np.float32)
    sums = as_bgr(job, layout, sum((columns[:, :, i] for i in range(1, scale)), columns[:, :, 0]), scale**2)
    black, white = job.range[:2]
    levels = np.rint((sums - black * scale**2) * (255 / (white - black)) * steps)
    job.cells[:] = (
        np.moveaxis(np.clip(levels * np.float32(1 / (steps * scale**2)), 0, 255), 2, 0) * job.watched
    )
