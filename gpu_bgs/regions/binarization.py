"""Local binarisation by a floating threshold."""

import math
from itertools import accumulate
from typing import Any, Literal

import numpy as np

from gpu_bgs.backends import Backend, backend_for
from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Array, Kernel, Plan
from gpu_bgs.options import checked_choice, checked_number
from gpu_bgs.reference.regions.fragments import find_contrast_limit, fit_fragments
from gpu_bgs.reference.regions.planes import halve_plane
from gpu_bgs.reference.regions.thresholds import label_objects, merge_fragments
from gpu_bgs.regions.elements import structure_of
from gpu_bgs.regions.planes import READS, Planes, checked_still
from gpu_bgs.regions.selection import add_selection

_C = constants("regions/fragments.cuh")
_HALVE = Kernel(halve_plane, "regions/halve_plane.cu", host_tile=(512, 8))
_FIT = Kernel(fit_fragments, "regions/fit_fragments.cu")
_LIMIT = Kernel(find_contrast_limit, "regions/find_contrast_limit.cu", threads=1024)
_MERGE = Kernel(merge_fragments, "regions/merge_fragments.cu")
_LABEL = Kernel(
    label_objects, "regions/label_objects.cu", gpu_tile=(32, 32), host_tile=(128, 32), threads=512
)

MAX_LEVELS = 12
_DEFAULT_LEVELS = {"fragments": 7, "map": 4}
_SEPARATION = 3.5
# A false edge in the paper's form is a false object, so its test is stricter than the filter's.
_MAP_SIGNIFICANCE = 1e-7


def binarize(
    image: Any,
    dark: bool = True,
    *,
    mode: Literal["fragments", "map"] = "fragments",
    levels: int | None = None,
    sigma: float | None = None,
    separation: float = _SEPARATION,
    min_contrast: float = 0,
    prior_ratio: float = 1,
    repair: bool = True,
    white: float | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> Array:
    """Mark local objects on an uneven, noisy background (Palenichka et al., section 3.3).

    Only where a window holds two regions is there a threshold, and it follows the background's slope.

    Args:
        image: Grey or colour (its luma is used); uint8, uint16 or float.
        dark: Whether objects are darker than their background.
        mode: "fragments" fits a step in 7x7 windows, and works at low contrast. "map" is the paper's form,
            in which the filter's choice of a region is the test.
        levels: The most scales to use. Objects are filled up to about 7 * 2^(levels - 1) pixels across.
            The default is 7 for "fragments" and 4 for "map".
        sigma: The noise's standard deviation, in the image's units. By default it is estimated.
        separation: For "fragments", the least contrast as a multiple of the fit's error. Lower finds
            softer objects, and more stains.
        min_contrast: Objects with less contrast than this, in the image's units, are dropped.
        prior_ratio: P(background) / P(object). Higher makes faint objects smaller.
        repair: Whether to repair impulses first, as far as the image shows any.
        white: Makes 0 and this the extreme values. By default they are the image's least and greatest.
        backend: "auto", "cuda", "cuda:N", "cpu" or "numpy".
        threads: The most threads that the "cpu" backend uses.

    Returns:
        uint8, height x width: 255 for objects and 0 elsewhere. On the GPU if the input is.

    Example:
        >>> image = np.tile(np.arange(100, 164, dtype=np.uint8), (64, 1))
        >>> image[20:30, 40:50] -= 25
        >>> int(np.count_nonzero(binarize(image)))
        100
    """
    checked_choice("dark", dark, (True, False))
    checked_choice("mode", mode, ("fragments", "map"))
    checked_choice("levels", levels, (None, *range(1, MAX_LEVELS + 1)))
    checked_choice("repair", repair, (True, False))
    checked_number("separation", separation, above=True)
    checked_number("prior_ratio", prior_ratio, above=True)
    if sigma is not None:
        checked_number("sigma", sigma, above=True)
    if min_contrast != 0:
        checked_number("min_contrast", min_contrast, above=True)
    device = backend_for(backend, threads, (image,))
    with device.scope((image,)):
        source = checked_still(image, white, device)
        planes = Planes(device, *source.shape[:2])
        labels = planes.empty(*source.shape[:2], dtype=np.uint8)
        planes.load(
            source,
            reads=READS.LUMA if source.shape[2] > 1 else READS.CHANNEL,
            sign=-1 if dark else 1,
            bounds=None if white is None else (0, white),
            sigma=sigma,
            repair=structure_of("square", None) if repair else None,
        )
        pyramid = _add_pyramid(planes, int(levels or _DEFAULT_LEVELS[mode]))
        if mode == "map":
            _add_selections(planes, pyramid, labels, min_contrast, prior_ratio)
        else:
            _add_fragments(planes, pyramid, labels, min_contrast, prior_ratio, separation)
        device.run([planes.plan])
        return device.result(labels, like=image)()


def local_mask_plan(backend: Backend, score: Array, threshold: Array, mask: Array) -> Plan:
    """Launches that binarise the change test's score map, for every frame and without waiting for the GPU.

    `score` is float32 and may hold infinity; `mask` is uint8 of the same shape, and gets 0 or 255.
    `threshold` holds one float32, the score that a global threshold would use. Here it only sets the scale:
    an object must rise above its surroundings by as much as that threshold lies above zero.
    """
    planes = Planes(backend, *score.shape)
    # A score's root is linear in the difference of levels. Cut off at twice the scale, an object's scattered
    # scores become the plateau that the two-region model expects.
    planes.load(score[..., None], reads=READS.ROOT, unit=threshold, bounds=(0, 2))
    levels = (min(score.shape) // 15).bit_length()  # the coarsest window spans about half the frame
    _add_fragments(planes, _add_pyramid(planes, levels), mask, 1, 1, _SEPARATION)
    return planes.plan


def _add_pyramid(planes: Planes, levels: int) -> list[Array]:
    pyramid = [planes.plane]
    while (
        len(pyramid) < levels and min(shape := [(side + 1) // 2 for side in pyramid[-1].shape]) >= _C.WINDOW
    ):
        (height, width), halved = pyramid[-1].shape, planes.empty(*shape)
        planes.add(_HALVE, shape, plane=pyramid[-1], halved=halved, width=width, height=height)
        pyramid.append(halved)
    return pyramid


def _add_selections(
    planes: Planes, pyramid: list[Array], labels: Array, min_contrast: float, prior_ratio: float
) -> None:
    """From coarse to fine. A pixel whose symmetric region wins keeps the coarser label."""
    coarser = None
    for level, plane in reversed(list(enumerate(pyramid))):
        finer = planes.empty(*plane.shape, dtype=np.uint8) if level else labels
        fields = {
            "sigma_scale": 0.5**level,
            "min_contrast": min_contrast,
            "log_prior_ratio": math.log(prior_ratio),
        }
        structure = structure_of("square", 1)
        add_selection(
            planes, plane, structure, "cpr", _MAP_SIGNIFICANCE, labels=finer, coarser_labels=coarser, **fields
        )
        coarser = finer


def _add_fragments(
    planes: Planes,
    pyramid: list[Array],
    labels: Array,
    min_contrast: float,
    prior_ratio: float,
    separation: float,
) -> None:
    """Fit every level's windows, merge them from coarse to fine into one surface, and label by it."""
    shapes = [[max(side - _C.WINDOW, 0) // 2 + 1 for side in plane.shape] for plane in pyramid]
    *firsts, total = accumulate(map(math.prod, shapes), initial=0)
    shared = {"fragments": planes.empty(_C.FRAGMENT_FIELDS, total), "total": total}
    grids = [
        {"rows": rows, "columns": columns, "first": first, **shared}
        for (rows, columns), first in zip(shapes, firsts, strict=True)
    ]
    for level, (plane, grid) in enumerate(zip(pyramid, grids, strict=True)):
        job = planes.add(_FIT, shapes[level], plane=plane, noise=planes.noise, sigma_scale=0.5**level, **grid)
        job.height, job.width = plane.shape
        # Stains are large and blurred, so a coarse level must fit its step more closely.
        job.separation = separation * (1 + min(level**2 / 32, 1))
        # The coarsest levels only fill large objects. A small one, diluted there, would give a low threshold.
        job.fewest_cells = 2 if level < 4 else 9
    limit = planes.empty(1)
    job = planes.add(_LIMIT, (1, 1), noise=planes.noise, bounds=planes.bounds, limit=limit, **shared)
    job.finest, job.min_contrast = math.prod(shapes[0]), min_contrast

    # The surfaces are a large image's largest arrays, and fit in the spare planes unless it is tiny.
    size = _C.SURFACE_FIELDS * total
    memory = planes.spare.ravel() if size <= planes.spare.size else planes.empty(size)
    surface = None
    for shape, grid in zip(reversed(shapes), reversed(grids), strict=True):
        job = planes.add(_MERGE, shape, limit=limit, coarser=surface, **grid)
        if surface is not None:
            job.coarser_rows, job.coarser_columns = surface.shape[1:]
        own = memory[_C.SURFACE_FIELDS * grid["first"] :][: _C.SURFACE_FIELDS * math.prod(shape)]
        job.surface = surface = own.reshape(-1, *shape)
    job = planes.add(
        _LABEL, plane=planes.plane, noise=planes.noise, surface=surface, labels=labels, **planes.size
    )
    job.rows, job.columns = shapes[0]
    job.log_prior_ratio = math.log(prior_ratio)
