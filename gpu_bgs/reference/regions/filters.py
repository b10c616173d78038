"""Impulse repair and blending: two sums over the polynomial fits to a pixel's regions."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.regions.planes import is_extreme
from gpu_bgs.reference.regions.strips import gather, mirrored_strips, moved
from gpu_bgs.reference.regions.structure import Structure, basis, rank

_REPAIR = constants("regions/repair_impulses.cu")
_BLEND = constants("regions/blend_regions.cu")


class Fit(NamedTuple):
    """One model's fit to one region of every pixel."""

    residual: np.ndarray
    rss: np.ndarray
    leverage: float
    freedom: int


def _fits(padded: np.ndarray, structure: Structure, order: int) -> Iterator[Fit]:
    """Region after region. Each element is fitted once per position, and a region is that fit moved."""
    for index, element in enumerate(structure.elements):
        columns = basis(element, order)
        hat = columns @ columns.T
        levels = gather(padded, structure.reach, element)
        residuals = np.tensordot((np.eye(len(element)) - hat).astype(np.float32), levels - levels[0], 1)
        rss, freedom = np.square(residuals).sum(0), len(element) - rank(element, order)
        for point in (point for e, point in structure.anchors if e == index):
            dy, dx = element[point]
            residual, region_rss = (
                moved(values, structure.reach, -dy, -dx) for values in (residuals[point], rss)
            )
            yield Fit(residual, region_rss, float(hat[point, point]), freedom)


def repair_impulses(job: Job, *, structure: Structure) -> None:
    rates = job.noise[[_REPAIR.RANDOM_RATE, _REPAIR.EXTREME_RATE]]
    if not job.is_first and (rates == _REPAIR.RARE).all():
        return
    noise_variance = max(float(job.noise[_REPAIR.SIGMA]), _REPAIR.LEAST_SPREAD) ** 2
    for rows, padded in mirrored_strips(job.current, 2 * structure.reach):
        observed = job.observed[rows]
        weight, error, density = np.zeros((3, *observed.shape), np.float32)
        for order in {0, structure.order}:
            for fit in _fits(padded, structure, order):
                left_out = fit.residual / (1 - fit.leverage)
                others = (fit.rss - fit.residual * left_out) / (fit.freedom - 1)
                variance = np.maximum(others, noise_variance) / (1 - fit.leverage)
                miss = observed - job.current[rows] + left_out
                weight += 1 / variance
                error += miss / variance
                # The cap keeps the densities clear of subnormal floats, which are slow.
                exponent = np.minimum(miss**2 / (2 * variance), 55)
                density += np.exp(-exponent) / np.sqrt(2 * math.pi * variance) / variance
        impulse = rates[0] / _REPAIR.FULL + is_extreme(observed) * rates[1] / 2
        probability = impulse / (impulse + (1 - rates.sum()) * density / weight)
        job.repaired[rows] = observed - probability * error / weight


def blend_regions(job: Job, *, structure: Structure, adaptive: int) -> None:
    variance = float(job.noise[_BLEND.SIGMA]) ** 2

    def noise_share(squares: np.ndarray, allowed: float) -> np.ndarray:
        return allowed * variance / np.maximum(squares, allowed * variance)

    for rows, padded in mirrored_strips(job.plane, 2 * structure.reach):
        weight, correction = np.zeros((2, *job.plane[rows].shape), np.float32)
        constant_fits = _fits(padded, structure, 0)
        for full in _fits(padded, structure, structure.order):
            trust = noise_share(full.rss, _BLEND.RESIDUAL_ALLOWANCE * full.freedom)
            removed = trust * full.residual
            if adaptive:
                constant = next(constant_fits)
                allowed = _BLEND.SLOPE_ALLOWANCE * (constant.freedom - full.freedom)
                removed += noise_share(constant.rss - full.rss, allowed) * (constant.residual - full.residual)
                trust = noise_share(constant.rss, _BLEND.RESIDUAL_ALLOWANCE * constant.freedom)
            weight += trust
            correction += trust * removed
        job.filtered[rows] = job.plane[rows] - correction / weight
