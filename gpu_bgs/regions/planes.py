"""The stages that `denoise` and `binarize` share: image to plane, noise estimate and impulse repair."""

from collections.abc import Callable, Sequence
from functools import cache, partial, update_wrapper
from typing import Any

import numpy as np

from gpu_bgs.backends import Backend
from gpu_bgs.backends.images import PIXEL_TYPES, check_values, checked_image, levels_of
from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.errors import InputError
from gpu_bgs.options import checked_number
from gpu_bgs.reference.regions.filters import repair_impulses
from gpu_bgs.reference.regions.noise import estimate_noise, sample_patches
from gpu_bgs.reference.regions.planes import find_row_bounds, load_plane, store_plane
from gpu_bgs.reference.regions.structure import Structure, basis, rank

READS = constants("regions/convert_plane.cu")
_NOISE = constants("regions/noise.cu")
_SAMPLE = Kernel(sample_patches, "regions/noise.cu", gpu_tile=(256, 1), host_tile=(2048, 1))
_ESTIMATE = Kernel(estimate_noise, "regions/noise.cu", threads=1024)


def checked_still(image: Any, white: float | None, backend: Backend) -> Array:
    """Return a caller's image in the backend's memory, as height x width x channels."""
    pixels = checked_image(image, backend, "image")
    if white is not None:
        checked_number("white", white, above=True)
        check_values(pixels, levels_of(pixels.dtype, white), "image")
    elif pixels.dtype.kind == "f" and not np.abs(pixels[..., :3]).max() < 1e30:
        raise InputError("Expected finite values in the image, got NaN, infinity or a value beyond 1e30.")
    return backend.upload(pixels)


@cache
def _convert_kernel(twin: Callable[..., None], dtype: np.dtype, step: int, reads: int) -> Kernel:
    defines: dict[str, int | str] = {"PIXEL": PIXEL_TYPES[dtype], "PIXEL_STEP": step, "READS": reads}
    gpu_tile, host_tile = ((1, 1), (1, 1)) if twin is find_row_bounds else ((128, 8), (1024, 8))
    return Kernel(twin, "regions/convert_plane.cu", defines, gpu_tile, host_tile)


@cache
def elements_kernel(twin: Callable[..., None], structure: Structure, **defines: int) -> Kernel:
    """A kernel that includes `elements.cuh`, with that header's table of the elements."""

    def element_row(index: int) -> list[Any]:
        element = structure.elements[index]
        columns = basis(element, structure.order).astype(np.float32).tolist()
        points = [
            [dx, dy, int((index, i) in structure.anchors), columns[i]] for i, (dy, dx) in enumerate(element)
        ]
        return [len(element), rank(element, structure.order), points]

    table = str([element_row(index) for index in range(len(structure.elements))])
    geometry: dict[str, int | str] = {
        "ELEMENTS": table.translate(str.maketrans("[]", "{}", " ")),
        "POINTS": max(map(len, structure.elements)),
        "REACH": structure.reach,
        "TERMS": structure.terms,
    }
    bound = update_wrapper(partial(twin, structure=structure), twin)
    return Kernel(bound, f"regions/{twin.__name__}.cu", geometry | defines, (32, 16), (128, 32))


class Planes:
    """Builds the plan for one image, and owns the planes that its stages pass on.

    Attributes:
        plan: The launches so far. It can be run again whenever the image has changed.
        plane: The latest result.
        spare: Two planes' worth of memory that no later stage of this class reads.
        bounds: The image's values at levels 0 and 255.
        noise: The fields in `plane.cuh`.
    """

    def __init__(self, backend: Backend, height: int, width: int) -> None:
        self.backend, self.height, self.width = backend, height, width
        self.size = {"width": width, "height": height}
        self.plan: list[Launch] = []
        self.plane = self.empty(height, width)
        self.spare = self.empty(2, height, width)
        self.bounds = self.empty(2)
        self.noise = self.empty(_NOISE.NOISE_FIELDS)

    def empty(self, *shape: int, dtype: type = np.float32) -> Array:
        return self.backend.xp.empty(shape, dtype)

    def add(self, kernel: Kernel, shape: Sequence[int] | None = None, /, **fields: Any) -> Job:
        """Append a launch that covers rows x columns positions, by default the image, and return its job."""
        rows, columns = shape or self.plane.shape
        self.plan.append(Launch(kernel, Job(kernel, **fields), columns, rows))
        return self.plan[-1].job

    def load(
        self,
        image: Array,
        *,
        channel: int = 0,
        reads: int = READS.CHANNEL,
        sign: int = 1,
        unit: Array | None = None,
        bounds: tuple[float, float] | Array | None = None,
        sigma: float | None = None,
        repair: Structure | None = None,
    ) -> None:
        """Put an image into `plane`, measure its noise and, given a structure, repair its impulses.

        The levels span `bounds`, or else the image's own least and greatest values. Bounds in an array of
        the backend's are read when the plan runs.
        """
        source = {"image": image, "channel": channel, "sign": sign, "unit": unit, **self.size}
        layout = image.dtype, image.shape[2], reads
        if isinstance(bounds, tuple):
            self.bounds = self.backend.upload(np.sort(sign * np.array(bounds, np.float32)))
        elif bounds is not None:
            self.bounds = bounds
        else:
            of_rows = self.empty(self.height, 2)
            self.add(_convert_kernel(find_row_bounds, *layout), (self.height, 1), bounds=of_rows, **source)
            kernel = _convert_kernel(find_row_bounds, of_rows.dtype, 1, READS.CHANNEL)
            self.add(kernel, (1, 1), image=of_rows, bounds=self.bounds, width=of_rows.size, height=1, sign=1)
        observed = self.spare[0] if repair else self.plane
        self.add(_convert_kernel(load_plane, *layout), plane=observed, bounds=self.bounds, **source)

        count = min(_NOISE.MOST_SAMPLES, self.width * self.height)
        job = self.add(_SAMPLE, (1, count), plane=observed, bounds=self.bounds, noise=self.noise, **self.size)
        job.patches, job.count, job.sigma = self.empty(_NOISE.PATCH_FIELDS, count), count, sigma or 0
        self.plan.append(Launch(_ESTIMATE, job))

        if repair:
            # Without impulses the last two passes do nothing. The result is in `plane` either way.
            kernel = elements_kernel(repair_impulses, _at_most_linear(repair))
            passes = (observed, self.plane), (self.plane, self.spare[1]), (self.spare[1], self.plane)
            for current, repaired in passes:
                planes = {"observed": observed, "current": current, "repaired": repaired}
                self.add(kernel, noise=self.noise, is_first=int(current is observed), **planes, **self.size)

    def store(self, plane: Array, image: Array, channel: int) -> None:
        """Write a plane to a channel of an image, in the units of the one that was loaded."""
        kernel = _convert_kernel(store_plane, image.dtype, image.shape[2], READS.CHANNEL)
        self.add(kernel, image=image, channel=channel, plane=plane, bounds=self.bounds, **self.size)


@cache
def _at_most_linear(structure: Structure) -> Structure:
    """A parabola would follow the impulse's neighbours too freely to predict anything."""
    return Structure(structure.elements, min(structure.order, 1))
