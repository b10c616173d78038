"""The noise level and the impulse rates of a plane, from a sample of its 3x3 patches."""

import math

import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job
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
    slopes = ((np.stack([dx, dy]) - 1) * (patches - a)).sum(1)
    job.patches[_C.TWIST] = (a - b - c + d) ** 2 / 4
    job.patches[_C.GRADIENT] = ((a - d) ** 2 + (b - c) ** 2) / 2
    job.patches[_C.RING_RSS] = 8 * ring.var(0) - np.square(slopes).sum(0) / 6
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
    variance, least_tolerance = 1.57 * np.sqrt(twist).mean() ** 2, 0
    for _ in range(_C.ITERATIONS):
        if variance <= _C.LEAST_SIGMA**2:
            break
        tolerance = max(variance, least_tolerance)
        weights = np.exp(-twist / (4 * variance) - gradient / tolerance)
        if weights.sum() < _C.LEAST_WEIGHT:
            least_tolerance = 8 * tolerance
        else:
            mean = np.average(twist, weights=weights)
            variance = mean / (1 - min(mean / variance, 0.8) / 2)
    return variance


def estimate_noise(job: Job) -> None:
    gain = gain_of(job.bounds)
    sigma = max(
        job.sigma * gain if job.sigma > 0 else math.sqrt(_estimate_variance(job.patches)), _C.LEAST_SIGMA
    )
    spikes = job.patches[_C.SPIKE, job.patches[_C.RING_RSS] < _C.FLAT_RING * max(sigma, _C.LEAST_SPREAD) ** 2]
    least_spike = max(np.clip(_C.MOST_SIGMAS * sigma, _C.NEAR_SPIKE, _C.FAR_SPIKE), _C.FEWEST_SIGMAS * sigma)
    random, extreme = ((signed > least_spike**2).sum() / max(len(spikes), 1) for signed in (spikes, -spikes))
    if len(spikes) < _C.FEWEST_RINGS and sigma > 2 * _C.LEAST_SIGMA:
        extreme = (job.patches[_C.SPIKE] < 0).mean()
    visible = max(1 - 2 * least_spike / _C.FULL, 0.15)
    job.noise[_C.SIGMA] = sigma
    job.noise[_C.RANDOM_RATE] = (
        _C.RARE if random < _C.LEAST_RANDOM_SHARE else min(random / visible, _C.MOST_RATE)
    )
    job.noise[_C.EXTREME_RATE] = _C.RARE if extreme < _C.LEAST_EXTREME_SHARE else min(extreme, _C.MOST_RATE)
    job.noise[_C.QUANTUM] = min(job.patches[_C.STEP].min(), np.abs(job.bounds).max() * gain / 64, _C.FULL / 4)
