"""YUV planes as a BGR image."""

import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.frame import as_bgr, stored_values


def to_bgr(job: Job, *, layout: int, turns: int) -> None:
    colours = as_bgr(job, layout, stored_values(job, layout, 3, turns))
    job.image[:] = np.rint(np.clip(colours, 0, np.iinfo(job.image.dtype).max))
