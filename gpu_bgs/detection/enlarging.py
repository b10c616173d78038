"""From cells back to the frame's pixels: the mask, and the confidence."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gpu_bgs.backends import Backend, get_backend, on_gpu, to_host
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.reference import cells as reference

_SPREAD_CONFIDENCE = Kernel(reference.spread_confidence, "spread_confidence.cu", host_tile=(1024, 16))


@cache
def _enlarge_kernel(scale: int) -> Kernel:
    gpu_tile = (max(1, 128 // scale), max(1, 32 // scale))
    return Kernel(reference.enlarge, "enlarge.cu", {"SCALE": scale}, gpu_tile, (max(16, 2048 // scale), 16))


class Enlarger:
    """For frames of one size. `watched` has the frame's pixels, 0 or 255, or is None if all are watched."""

    def __init__(self, backend: Backend, shape: tuple[int, int], scale: int, watched: Array | None) -> None:
        self.backend, self.shape, self.scale, self.watched = backend, shape, scale, watched
        self._cells = -(-shape[1] // scale), -(-shape[0] // scale)
        self._fields = {"width": self._cells[0], "height": self._cells[1], "watched": watched}
        self._fields |= {"frame_width": shape[1], "frame_height": shape[0]}
        self._own_job = Job(_enlarge_kernel(scale), **self._fields)

    def into_mask(self, marked: Array, mask: Array, job: Job | None = None) -> Launch:
        """Without a `job`, the camera's own is used again, which needs the camera's lock."""
        job = job or self._own_job
        job.marked, job.mask = marked, mask
        return Launch(_enlarge_kernel(self.scale), job, *self._cells)

    def mask_launch(self, kept: Array, mask: Array) -> Launch:
        return self.into_mask(kept[0], mask, Job(_enlarge_kernel(self.scale), **self._fields))

    def confidence_launch(self, kept: Array, confidence: Array) -> Launch:
        job = Job(_SPREAD_CONFIDENCE, cells=kept[-1], confidence=confidence, **self._fields)
        job.scale, job.certain = self.scale, 255 if kept.shape[0] > 1 else 1
        return Launch(_SPREAD_CONFIDENCE, job, self.shape[1], self.shape[0])


class KeptCells(NamedTuple):
    """One frame's result in cells, from which the pictures are made if anyone asks for them."""

    enlarger: Enlarger
    planes: Array
    """`marked` and, if the detector has one, `confidence`. The work that wrote them has finished."""
    like: Any
    """An array on the GPU that the pictures belong on; None for the host."""

    def mask(self) -> Array:
        return self._made(self.enlarger.mask_launch, np.uint8)

    def confidence(self) -> Array:
        return self._made(self.enlarger.confidence_launch, np.float32)

    def _made(self, launch: Callable[[Array, Array], Launch], dtype: type) -> Array:
        backend = self.enlarger.backend
        with backend.scope([self.like]):
            picture = backend.xp.empty(self.enlarger.shape, dtype)
            backend.run([[launch(self.planes, picture)]])
            result = backend.result(picture, like=self.like)
        return result()

    def __reduce__(self) -> tuple[Any, ...]:
        enlarger = self.enlarger
        watched = None if enlarger.watched is None else to_host(enlarger.watched)
        return _on_the_host, (enlarger.shape, enlarger.scale, watched, to_host(self.planes))


def _on_the_host(shape: tuple[int, int], scale: int, watched: Array | None, planes: np.ndarray) -> KeptCells:
    return KeptCells(Enlarger(get_backend("numpy"), shape, scale, watched), planes, None)


def keep(enlarger: Enlarger, planes: Array, frame: Any) -> KeptCells:
    """Pictures go where the frame was. The planes stand for it where they can, so that it may be freed."""
    return KeptCells(enlarger, planes, None if not on_gpu(frame) else planes if on_gpu(planes) else frame)
