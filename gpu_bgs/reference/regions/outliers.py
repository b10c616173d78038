"""The paper's three laws for the residuals of outliers. Samples lie along the first axis."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_bgs.backends.kernel_source import constants

# Kernels name a law by its position here.
LAWS = ("cpr", "gauss", "laplace")


def local_contrast(residuals: NDArray[Any]) -> NDArray[Any]:
    """The paper's h: the mean of the residuals that are at least half as large as the largest."""
    far = np.abs(residuals) >= constants("regions/select_region.cu").FAR_SHARE * np.abs(residuals).max(0)
    return (residuals * far).sum(0) / far.sum(0, dtype=residuals.dtype)


def outlier_cost(residuals: NDArray[Any], law: str) -> NDArray[Any]:
    """-2 ln(density), up to a constant, of residuals in units of sigma."""
    if law == "cpr":
        return (residuals - local_contrast(residuals)) ** 2
    shortfall = np.abs(residuals).max(0) - np.abs(residuals)
    return shortfall**2 if law == "gauss" else 2 * math.sqrt(2) * shortfall
