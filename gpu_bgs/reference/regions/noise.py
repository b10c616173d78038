"""The noise level and the impulse rates of a plane, from a sample of its 3x3 patches."""

import math

import numpy as np

from gpu_bgs.kernel_source import constants
from gpu_bgs.launch import Job
from gpu_bgs.reference.regions.planes import gain_of, is_extreme

_C = constants("regions/noise.cu")


def sample_patches(job: Job) -> None:
    index = np.arange(job.count)
    left = (index * _C.GOLDEN_STEP & 0xFFFF) * max(job.width - 2, 1) >> 16
    top = index * max(job.height - 2, 1) // job.count
    dy, dx = np.divmod(np.arange(9)[:, None], 3)
    patches = job.plane[np.minimum(top + dy, job.height - 1), np.minimum(left + dx, job.width - 1)]
    a, b, c, d = block = patches[[4, 5, 7, 8]]
    ring = np.delete(patches, 4, axis=0) - a
    job.patches[_C.TWIST] = (a - b - c + d) ** 2 / 4
    job.patches[_C.GRADIENT] = ((a - d) ** 2 + (b - c) ** 2) / 2
    job.patches[_C.RING_RSS] = 8 * ring.var(0)
    job.patches[_C.SPIKE] = np.where(is_extreme(a), -1, 1) * ring.mean(0) ** 2
    job.patches[_C.STEP] = np.abs(ring).min(0, where=ring != 0, initial=np.inf)
    job.patches[_C.KIND] = np.select(
        [~ring.any(0), is_extreme(block).any(0)], [_C.CONSTANT, _C.CLIPPED], _C.USABLE
    )


def _estimate_variance(patches: np.ndarray) -> float:
    usable, clipped, constant = (patches[_C.KIND] == kind for kind in (_C.USABLE, _C.CLIPPED, _C.CONSTANT))
    if usable.sum() < max(_C.FEWEST_BLOCKS, min(constant.sum(), clipped.sum())):
        return 0
    twist, gradient = patches[[_C.TWIST, _C.GRADIENT]][:, usable].astype(float)
    variance = 1.57 * np.sqrt(twist).mean() ** 2
    for _ in range(_C.ITERATIONS):
        if variance <= _C.LEAST_SIGMA**2:
            break
        weights = np.exp(-(twist / 8 + gradient / 5) / variance)
        if weights.sum() < 1e-6:
            return 0
        mean = np.average(twist, weights=weights)
        variance = mean / (1 - min(mean / variance, 1) / 4)
    return variance


def estimate_noise(job: Job) -> None:
    gain = gain_of(job.bounds)
    sigma = max(
        job.sigma * gain if job.sigma > 0 else math.sqrt(_estimate_variance(job.patches)), _C.LEAST_SIGMA
    )
    spikes = job.patches[_C.SPIKE, job.patches[_C.RING_RSS] < _C.FLAT_RING * sigma**2]
    limit, rings = (_C.SPIKE_SIGMAS * sigma) ** 2, max(len(spikes), 1)
    visible = max(1 - 2 * _C.SPIKE_SIGMAS * sigma / _C.FULL, 0.25)
    random, extreme = (spikes > limit).sum() / rings / visible, (-spikes > limit).sum() / rings
    if rings < _C.FEWEST_RINGS and sigma > 2 * _C.LEAST_SIGMA:
        extreme = (job.patches[_C.SPIKE] < 0).mean()
    job.noise[_C.SIGMA] = sigma
    for field, share in ((_C.RANDOM_RATE, random), (_C.EXTREME_RATE, extreme)):
        job.noise[field] = _C.RARE if share < _C.LEAST_RATE else min(share, _C.MOST_RATE)
    job.noise[_C.QUANTUM] = min(job.patches[_C.STEP].min(), np.abs(job.bounds).max() * gain / 64, _C.FULL / 2)
