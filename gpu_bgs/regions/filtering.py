"""The structure-adaptive filter."""

from typing import Any, Literal, NamedTuple

import numpy as np

from gpu_bgs.backends import Backend, backend_for
from gpu_bgs.backends.images import colour_channels
from gpu_bgs.backends.launch import Array, Plan
from gpu_bgs.errors import InputError
from gpu_bgs.options import checked_choice, checked_number
from gpu_bgs.reference.regions.filters import blend_regions
from gpu_bgs.reference.regions.outliers import LAWS
from gpu_bgs.reference.regions.structure import Points, Structure
from gpu_bgs.regions.elements import Elements, structure_of
from gpu_bgs.regions.planes import Planes, checked_still, elements_kernel
from gpu_bgs.regions.selection import add_selection


class Selection(NamedTuple):
    """What `denoise` returns with `return_regions=True`. For colour, the maps have a last axis of 3."""

    image: Array
    chosen: Array
    """int32, height x width: an index into `regions`. 0 is the symmetric region, so the rest are edges."""
    log_likelihoods: Array
    """float32, regions x height x width, up to a constant."""
    regions: tuple[Points, ...]
    """Each region's offsets (dy, dx) from the pixel."""


def denoise(
    image: Any,
    *,
    sigma: float | None = None,
    elements: Elements = "square",
    order: int | None = None,
    mode: Literal["blend", "map"] = "blend",
    law: Literal["cpr", "gauss", "laplace"] = "cpr",
    significance: float = 0.001,
    repair: bool = True,
    return_regions: bool = False,
    white: float | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> Array:
    """Remove Gaussian and impulse noise, keeping edges and corners (Palenichka et al., section 3.2).

    Each pixel is estimated from the structuring regions around it that a polynomial fits well.

    Args:
        image: Grey or colour; uint8, uint16 or float. Each colour is filtered alone, and alpha is kept.
        sigma: The Gaussian noise's standard deviation, in the image's units. By default it is estimated.
        elements: "square", "cross", "disk" or "lines", perhaps with a side ("square5"); a 2-D array whose
            nonzero cells are the element; or a list of those.
        order: Of the polynomials: 0, 1 or 2. By default "blend" chooses between 0 and 1 in each region,
            and "map" takes 1.
        mode: "blend" averages the regions that fit; "map" is the paper's choice of a single one.
        law: For "map", the distribution of the residuals across an edge.
        significance: For "map", how often pure noise is taken for an edge.
        repair: Whether to repair impulses first, as far as the image shows any.
        return_regions: For "map", return a `Selection`.
        white: Makes 0 and this the extreme values. By default they are the image's least and greatest.
        backend: "auto", "cuda", "cuda:N", "cpu" or "numpy".
        threads: The most threads that the "cpu" backend uses.

    Returns:
        An image of the same shape and dtype, on the GPU if the input is.

    Example:
        >>> image = np.full((32, 32), 80, np.uint8)
        >>> image[8:24, 8:24] = 180
        >>> spoiled = image.copy()
        >>> spoiled[4, 4] = 255
        >>> bool((denoise(spoiled) == image).all())
        True
    """
    checked_choice("mode", mode, ("blend", "map"))
    checked_choice("law", law, LAWS)
    checked_choice("order", order, (None, 0, 1, 2))
    checked_choice("repair", repair, (True, False))
    checked_number("significance", significance, 0, 1, above=True, below=True)
    if sigma is not None:
        checked_number("sigma", sigma, above=True)
    if return_regions and mode != "map":
        raise InputError("return_regions needs mode='map', as blending chooses no region.")
    structure = structure_of(elements, None if order is None else int(order))
    device = backend_for(backend, threads, (image,))
    with device.scope((image,)):
        source = checked_still(image, white, device)
        (height, width), channels = source.shape[:2], colour_channels(source)
        target, planes = device.xp.empty_like(source), Planes(device, height, width)
        maps = {}
        if return_regions:
            maps["chosen"] = planes.empty(channels, height, width, dtype=np.int32)
            maps["log_likelihoods"] = planes.empty(channels, len(structure.regions), height, width)
        bounds = None if white is None else (0, white)
        for channel in range(channels):
            planes.load(
                source, channel=channel, bounds=bounds, sigma=sigma, repair=structure if repair else None
            )
            if mode == "map":
                outputs = {"filtered": planes.spare[0]} | {name: maps[name][channel] for name in maps}
                add_selection(planes, planes.plane, structure, law, significance, sigma_scale=1, **outputs)
            else:
                _add_blend(planes, structure, adaptive=order is None)
            planes.store(planes.spare[0], target, channel)
        device.run([planes.plan])
        target[..., 3:] = source[..., 3:]
        filtered = target.astype(device.view(image).dtype.newbyteorder("="), copy=False).reshape(
            tuple(image.shape)
        )
        layers = [np.moveaxis(layer, 0, -1).copy() if channels > 1 else layer[0] for layer in maps.values()]
        results = [device.result(array, like=image)() for array in (filtered, *layers)]
    return Selection._make([*results, structure.regions]) if return_regions else results[0]


def denoise_plan(backend: Backend, source: Array, target: Array, bounds: tuple[float, float] | Array) -> Plan:
    """The default filter as launches that can run for every frame, without waiting for the GPU.

    Both images are height x width x channels, contiguous and in the backend's memory; they may be one.
    `bounds` are the values of black and white. Alpha is not written.
    """
    structure, planes = structure_of("square", None), Planes(backend, *source.shape[:2])
    for channel in range(colour_channels(source)):
        planes.load(source, channel=channel, bounds=bounds, repair=structure)
        _add_blend(planes, structure, adaptive=True)
        planes.store(planes.spare[0], target, channel)
    return planes.plan


def _add_blend(planes: Planes, structure: Structure, *, adaptive: bool) -> None:
    kernel = elements_kernel(blend_regions, structure, ADAPTIVE=int(adaptive and structure.order > 0))
    planes.add(kernel, plane=planes.plane, filtered=planes.spare[0], noise=planes.noise, **planes.size)
