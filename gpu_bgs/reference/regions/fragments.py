"""Two-region fragments: a plane plus a step of height h, fitted in a 7x7 window at every second pixel."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.regions.planes import least_contrast
from gpu_bgs.reference.regions.selection import window_cells
from gpu_bgs.reference.regions.strips import row_strips
from gpu_bgs.reference.regions.structure import basis, monomials

_C = constants("regions/fit_fragments.cu")
_LIMIT = constants("regions/find_contrast_limit.cu")

_CELLS = np.array(window_cells(_C.WINDOW // 2))
_DESIGN = monomials(window_cells(_C.WINDOW // 2), 1).astype(np.float32)
_SOLVER = np.linalg.pinv(_DESIGN)
_CURVATURES = basis(window_cells(_C.WINDOW // 2), 3)[:, 3:].astype(np.float32)
_REGIONS = np.array([np.abs(_CELLS - centre).max(1) <= 1 for centre in window_cells(1)], np.float32)


def _misfit(variance: np.ndarray, sigma: float) -> np.ndarray:
    """What the model misses beyond the noise."""
    return np.sqrt(np.maximum(variance - sigma**2, sigma**2 / 4))


def _plane_of(values: np.ndarray) -> np.ndarray:
    return values @ _SOLVER.T @ _DESIGN.T


def _norm(masks: np.ndarray) -> np.ndarray:
    """The squared length of the part of each mask that no plane can express."""
    return np.maximum(masks.sum(-1) - np.vecdot(masks @ _SOLVER.T, masks @ _DESIGN), 1e-3)


def _fit_windows(windows: np.ndarray, job: Job) -> np.ndarray:
    """The fields of each window's fragment. A window's cells lie along the last axis."""
    sigma = float(job.noise[_C.SIGMA]) * job.sigma_scale
    centre = windows[:, len(_CELLS) // 2]
    levels = windows - centre[:, None]
    residuals = levels - _plane_of(levels)

    scores = residuals @ _REGIONS.T / np.sqrt(_norm(_REGIONS))
    best = np.abs(scores).argmax(1)
    score = scores[np.arange(len(best)), best]
    masks = np.where(score[:, None] < 0, 1 - _REGIONS[best], _REGIONS[best])
    above_mean = (levels > levels.mean(1, keepdims=True)).astype(np.float32)
    wins = np.vecdot(above_mean, residuals) / np.sqrt(_norm(above_mean)) >= np.abs(score)
    masks[wins] = above_mean[wins]
    for refit in range(_C.REFITS + 1):
        excess = np.vecdot(masks, residuals)
        h = excess / _norm(masks)
        ground = (levels - h[:, None] * masks) @ _SOLVER.T
        if refit < _C.REFITS:
            masks = (levels > ground @ _DESIGN.T + h[:, None] / 2).astype(np.float32)

    rss = np.vecdot(residuals, residuals)
    variance = np.maximum(rss - h * excess, 0) / (len(_CELLS) - 4)
    curve_variance = (rss - np.square(residuals @ _CURVATURES).sum(1)) / (len(_CELLS) - 10)
    step_misfit, curve_misfit = _misfit(variance, sigma), _misfit(curve_variance, sigma)
    is_step = (h > job.separation * step_misfit) & (step_misfit < _C.CURVE_SHARE * curve_misfit)
    significant = np.maximum(scores.max(1), h) > _C.SIGNIFICANCE * sigma
    is_smaller_part = (masks.sum(1) >= job.fewest_cells) & (masks.sum(1) <= _C.MOST_CELLS)
    two_regions = significant & is_smaller_part & is_step
    return np.stack([centre + ground[:, 0], 2 * ground[:, 1], 2 * ground[:, 2], h * two_regions, variance])


def level_fragments(job: Job) -> np.ndarray:
    """A view of the job's own level, as fields x rows x columns."""
    return job.fragments[:, job.first : job.first + job.rows * job.columns].reshape(-1, job.rows, job.columns)


def fit_fragments(job: Job) -> None:
    for rows in row_strips(job.rows, 4 * job.columns):
        strip = job.plane[2 * rows.start : 2 * rows.stop + _C.WINDOW - 2]
        strip = np.pad(strip, [(0, max(_C.WINDOW - side, 0)) for side in strip.shape], mode="edge")
        windows = sliding_window_view(strip, (_C.WINDOW, _C.WINDOW))[::2, ::2].reshape(-1, len(_CELLS))
        fields = _fit_windows(windows, job)
        level_fragments(job)[:, rows] = fields.reshape(len(fields), -1, job.columns)


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: math.ceil(len(values) / _LIMIT.MOST_SAMPLES) | 1].astype(float)


def find_contrast_limit(job: Job) -> None:
    variances = _sample(job.fragments[_C.VARIANCE, : job.finest])
    # The kernel bisects, so it finds the quantile rounded down to this grid.
    grid = np.linspace(
        _LIMIT.LEAST_LOG_VARIANCE, _LIMIT.MOST_LOG_VARIANCE, 2**_LIMIT.BISECTIONS, endpoint=False
    )
    quantile = np.quantile(variances, _LIMIT.QUIET_SHARE, method="inverted_cdf")
    quiet = np.max(2**grid, where=2**grid <= quantile, initial=2 ** grid[0])
    clutter = math.sqrt(max(quiet - _LIMIT.QUIET_NOISE * job.noise[_C.SIGMA] ** 2, 0))

    h = _sample(job.fragments[_C.CONTRAST])
    strong = _C.FAINT * (h**5).sum() / max((h**4).sum(), 1e-30)
    least = max(min(_LIMIT.ANY_CLUTTERS * clutter, _LIMIT.ALWAYS_ENOUGH), least_contrast(job))
    job.limit[0] = max(least, min(strong, _LIMIT.FAINT_CLUTTERS * clutter))
