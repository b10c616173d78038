"""The paper's two-step MAP choice of a structuring region (its section 3.2), and its threshold (3.3)."""

from itertools import product

import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.regions.outliers import LAWS, local_contrast, outlier_cost
from gpu_bgs.reference.regions.planes import least_contrast
from gpu_bgs.reference.regions.strips import gather, mirrored_strips
from gpu_bgs.reference.regions.structure import Points, monomials

_C = constants("regions/select_region.cu")


def window_cells(radius: int) -> Points:
    return tuple(product(range(-radius, radius + 1), range(-radius, radius + 1)))


def select_region(job: Job, *, radius: int, terms: int, law: int) -> None:
    cells = window_cells(radius)
    design = monomials(cells, 2)[:, :terms].astype(np.float32)
    sigma = float(job.noise[_C.SIGMA]) * job.sigma_scale
    for rows, padded in mirrored_strips(job.plane, radius):
        centre = job.plane[rows] / sigma
        levels = gather(padded / sigma, radius, cells) - centre
        values, rss, contrasts, costs = np.empty((4, job.regions, *centre.shape), np.float32)
        for region, (solver, sides) in enumerate(zip(job.solvers, job.sides, strict=True)):
            coefficients = np.tensordot(solver.T, levels, 1)
            residuals = levels - np.tensordot(design, coefficients, 1)
            inside, outside = (residuals[side] for side in sides.T > 0)
            either = np.minimum(outside**2, outlier_cost(outside, LAWS[law]))
            values[region] = centre + coefficients[0]
            rss[region] = np.square(inside).sum(0)
            contrasts[region] = local_contrast(outside)
            costs[region] = rss[region] + (np.minimum(either, _C.MOST_COST) + _C.LABEL_COST).sum(0)

        best = np.ones(centre.shape, int)
        for region in range(2, job.regions):  # step 1
            best[costs[region] < _C.TO_BEAT * _pick(costs, best)] = region
        variances = rss / job.freedoms[:, None, None]
        is_edge = (rss[0] > job.critical_rss) & (_pick(variances, best) < variances[0])  # step 2
        chosen = np.where(is_edge, best, 0)
        if job.filtered is not None:
            job.filtered[rows] = sigma * _pick(values, chosen)
        if job.chosen is not None:
            job.chosen[rows] = chosen
        if job.log_likelihoods is not None:
            job.log_likelihoods[:, rows] = -costs / 2
        if job.labels is not None:
            _label(job, rows, centre, _pick(values, best), is_edge * _pick(contrasts, best), sigma)


def _pick(layers: np.ndarray, index: np.ndarray) -> np.ndarray:
    return np.take_along_axis(layers, index[None], 0)[0]


def _label(
    job: Job, rows: slice, levels: np.ndarray, fit: np.ndarray, contrast: np.ndarray, sigma: float
) -> None:
    """All in sigmas. The contrast is the other side's level less the region's, or 0 without an edge."""
    least = least_contrast(job) / sigma
    background, h = fit + np.minimum(contrast, 0), np.abs(contrast)
    is_object = (levels - background - h / 2) * h > job.log_prior_ratio
    inherited = 0
    if job.coarser_labels is not None:
        inherited = job.coarser_labels[
            np.arange(rows.start, rows.stop)[:, None] // 2, np.arange(job.width) // 2
        ]
    job.labels[rows] = np.where(h > least, 255 * is_object, inherited)
