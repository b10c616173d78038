"""The launch of the paper's two-step MAP selection, which filters and binarises alike."""

import math
from functools import cache
from typing import Any

import numpy as np

from gpu_bgs.backends.launch import Array, Kernel
from gpu_bgs.reference.regions.outliers import LAWS
from gpu_bgs.reference.regions.selection import select_region, window_cells
from gpu_bgs.reference.regions.structure import Structure, monomials, rank
from gpu_bgs.regions.planes import Planes


def add_selection(
    planes: Planes, plane: Array, structure: Structure, law: str, significance: float, **fields: Any
) -> None:
    """Append the selection on `plane`. The fields are those of `SelectJob` that say what to write."""
    height, width = plane.shape
    tables = _tables(structure)
    planes.add(
        _kernel(structure.radius, structure.terms, law),
        plane.shape,
        plane=plane,
        noise=planes.noise,
        bounds=planes.bounds,
        width=width,
        height=height,
        regions=len(structure.regions),
        critical_rss=chi_square_limit(int(tables["freedoms"][0]), significance),
        **{name: planes.backend.upload(table) for name, table in tables.items()},
        **fields,
    )


@cache
def _kernel(radius: int, terms: int, law: str) -> Kernel:
    defines: dict[str, int | str] = {"RADIUS": radius, "TERMS": terms, "LAW": LAWS.index(law)}
    return Kernel(select_region, "regions/select_region.cu", defines, host_tile=(128, 4))


@cache
def _tables(structure: Structure) -> dict[str, np.ndarray]:
    cells = window_cells(structure.radius)
    inside = np.array([[cell in region for cell in cells] for region in structure.regions])
    # The pseudo-inverse also serves a line, which does not determine every coefficient.
    solvers = np.linalg.pinv(inside[..., None] * monomials(cells, structure.order), 1e-10).mT
    tables = {
        "solvers": solvers * inside[..., None],
        "sides": np.stack([inside, inside.any(0) & ~inside], axis=-1),
        "freedoms": [len(region) - rank(region, structure.order) for region in structure.regions],
    }
    return {name: np.ascontiguousarray(table, np.float32) for name, table in tables.items()}


@cache
def chi_square_limit(freedom: int, significance: float) -> float:
    """The value that a chi-square variable exceeds with this probability."""

    def tail(half: float) -> float:
        powers = (k / 2 for k in range(freedom % 2, freedom - 1, 2))
        series = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
        return series + freedom % 2 * math.erfc(math.sqrt(half))

    low, high = 0.0, 2000.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if tail(middle / 2) > significance else (low, middle)
    return high
