"""Refreshing the full-size picture of the empty scene."""

import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.frame import as_bgr, stored_values


def keep_picture(job: Job, *, scale: int, layout: int, channels: int, turns: int) -> None:
    rows = np.flatnonzero(np.arange(job.frame_height) // scale % job.row_step == job.first_row)
    colours = as_bgr(job, layout, stored_values(job, layout, channels, turns)[rows])
    black, white = job.range[:2]
    levels = np.rint(np.clip((colours - black) * (255 / (white - black)), 0, 255))
    if job.unsure is not None:
        unsure = job.unsure[rows // scale].repeat(scale, 1)[:, : job.frame_width, None]
        levels = np.where(unsure, job.picture[rows], levels)
    job.picture[rows] = levels
