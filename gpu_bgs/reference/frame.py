"""Reading a frame from a job's fields, as `frame.cuh` does."""

import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job

LAYOUTS = constants("frame.cuh")


def stored_values(job: Job, layout: int, channels: int, turns: int) -> np.ndarray:
    """Return the upright frame as height x width x channels, in its own type and colour space."""
    if layout < LAYOUTS.PLANAR:
        return job.pixels[..., :channels]
    height, width = job.pixels.shape
    chroma = job.u if layout == LAYOUTS.SEMI_PLANAR else np.dstack([job.u, job.v])
    return np.rot90(np.dstack([job.pixels, chroma.repeat(2, 1).repeat(2, 0)[:height, :width]]), turns)


def as_bgr(job: Job, layout: int, sums: np.ndarray, count: int = 1) -> np.ndarray:
    """Return the float32 B, G and R of stored values, each the sum of `count` pixels."""
    sums = sums.astype(np.float32, copy=False)
    if layout < LAYOUTS.PLANAR:
        return sums[..., ::-1] if layout == LAYOUTS.RGB else sums
    brightness = (sums[..., 0] - job.luma_black * count) * job.luma_gain
    u, v = sums[..., 1] - job.chroma_zero * count, sums[..., 2] - job.chroma_zero * count
    green = brightness + u * job.green_per_u + v * job.green_per_v
    return np.dstack([brightness + u * job.blue_per_u, green, brightness + v * job.red_per_v])
