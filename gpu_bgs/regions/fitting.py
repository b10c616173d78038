"""Robust regression by MAP selection among all sub-samples (the paper's section 3.1)."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpu_bgs.errors import InputError
from gpu_bgs.options import checked_choice, checked_number
from gpu_bgs.reference.regions.outliers import LAWS, outlier_cost

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# About half of the 2^n subsets are fitted, so each further sample doubles the time.
MAX_SAMPLES = 20
_GAUSSIAN_PEAK = 1 / math.sqrt(2 * math.pi)


class RobustFit(NamedTuple):
    """What `robust_fit` found."""

    coefficients: Floats
    """The least-squares fit to the inliers, one value per column of the design."""
    inliers: Flags
    """True for the samples that were used."""
    sigma: float
    """The inliers' standard deviation, as given or as estimated."""


def robust_fit(
    design: ArrayLike,
    values: ArrayLike,
    *,
    sigma: float | None = None,
    outlier_rate: float = 0.1,
    law: Literal["flat", "cpr", "gauss", "laplace"] = "flat",
) -> RobustFit:
    """Fit `values` by `design @ coefficients` although up to half of the values are outliers.

    Every subset that holds a majority of the samples is fitted by least squares, and the one with the
    greatest posterior probability wins (Palenichka et al., section 3.1).

    Args:
        design: n x t explanatory variables, with n at most 20. A vector is one column.
        values: n observations.
        sigma: The inliers' standard deviation. By default it comes from the best-fitting subset.
        outlier_rate: The prior probability that a sample is an outlier.
        law: The outliers' distribution: flat, or half flat and half one of the paper's three laws.

    >>> fit = robust_fit([[1, 0], [1, 1], [1, 2], [1, 3], [1, 4]], [1, 3, 5, 70, 9], sigma=0.1)
    >>> fit.coefficients.round(6).tolist(), fit.inliers.tolist()
    ([1.0, 2.0], [True, True, True, False, True])
    """
    checked_choice("law", law, ("flat", *LAWS))
    checked_number("outlier_rate", outlier_rate, 0, 1, above=True, below=True)
    if sigma is not None:
        checked_number("sigma", sigma, above=True)
    design, values = _checked_samples(design, values)
    count, terms = design.shape
    fewest = (count + terms + 1) // 2
    # An orthonormal basis of the same model keeps the normal equations well conditioned.
    lengths = np.linalg.norm(design, axis=0)
    basis, triangle = np.linalg.qr(design / lengths)
    if sigma is None:
        sigma = _estimate_sigma(basis, values, fewest)
    # Exact data must not make outliers of rounding errors.
    rounding = (1e-12 + 1e-15 * np.linalg.cond(triangle)) * np.median(np.abs(values))
    sigma = float(max(sigma, rounding, 1e-30))
    flat_density = 1 / (2 * max(3, np.abs(values - basis @ (basis.T @ values)).max() / sigma))

    best_cost, best = math.inf, np.ones(count, bool)
    for size in range(count, fewest - 1, -1):
        for inliers, residuals in _fit_subsets(basis, values, size):
            costs = _costs(residuals / sigma, inliers, flat_density, outlier_rate, law)
            if costs.min() < best_cost:
                best_cost, best = costs.min(), inliers[costs.argmin()].copy()
    return RobustFit(np.linalg.lstsq(design[best] / lengths, values[best])[0] / lengths, best, sigma)


def _checked_samples(design: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats]:
    try:
        matrix, vector = np.asarray(design, np.float64), np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"design and values must be arrays of numbers: {error}") from None
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or vector.shape != matrix.shape[:1] or not matrix.size:
        raise InputError(f"Expected an n x t design and n values; got {matrix.shape} and {vector.shape}.")
    count, terms = matrix.shape
    if count > MAX_SAMPLES:
        raise InputError(
            f"robust_fit tries every subset, so it takes at most {MAX_SAMPLES} samples; got {count}. "
            "For more, use a sampling estimator such as RANSAC."
        )
    if not (np.isfinite(matrix).all() and np.isfinite(vector).all()):
        raise InputError("design and values must be finite; got NaN or infinity.")
    if count <= terms:
        raise InputError(f"Fitting {terms} coefficients needs more than {terms} samples; got {count}.")
    lengths = np.linalg.norm(matrix, axis=0)
    if not lengths.all() or np.linalg.matrix_rank(matrix / lengths) < terms:
        raise InputError("The design's columns depend on each other. Remove the redundant ones.")
    return matrix, vector


def _fit_subsets(basis: Floats, values: Floats, size: int) -> Iterator[tuple[Flags, Floats]]:
    """Batches of full-rank subsets as masks, with every sample's residual from each subset's fit."""
    count = len(values)
    subsets = np.array(list(combinations(range(count), size)))
    for members in np.array_split(subsets, math.ceil(len(subsets) / 8192)):
        rows = basis[members]
        normal = rows.mT @ rows
        solvable = np.linalg.eigvalsh(normal)[:, 0] > 1e-12
        if solvable.any():
            members, rows = members[solvable], rows[solvable]
            coefficients = np.linalg.solve(normal[solvable], rows.mT @ values[members, None])[..., 0]
            inliers = np.zeros((len(members), count), bool)
            np.put_along_axis(inliers, members, True, axis=1)
            yield inliers, values - coefficients @ basis.T


def _estimate_sigma(basis: Floats, values: Floats, fewest: int) -> float:
    """The scale of the smallest subset that fits best, with Rousseeuw's small-sample correction."""
    inliers, residuals = map(np.concatenate, zip(*_fit_subsets(basis, values, fewest), strict=True))
    best = residuals[np.square(residuals * inliers).sum(1).argmin()]
    count, terms = basis.shape
    return 1.4826 * (1 + 5 / (count - terms)) * float(np.sort(np.abs(best))[fewest - 1])


def _costs(residuals: Floats, inliers: Flags, flat_density: float, outlier_rate: float, law: str) -> Floats:
    """Minus the log posterior of each subset. Residuals are in units of sigma."""
    inside = residuals[inliers].reshape(len(inliers), -1)
    outside = residuals[~inliers].reshape(len(inliers), -1)
    density = np.full(outside.shape, flat_density)
    if law != "flat" and outside.size:
        peak = math.sqrt(0.5) if law == "laplace" else _GAUSSIAN_PEAK
        density = (density + peak * np.exp(-outlier_cost(outside.T, law).T / 2)) / 2
    inlier_costs = inside**2 / 2 - math.log((1 - outlier_rate) * _GAUSSIAN_PEAK)
    return inlier_costs.sum(1) - np.log(outlier_rate * density).sum(1)
