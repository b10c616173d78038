"""Padded squares around objects, cut and resized where the frame is."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from gpu_bgs.backends import Backend
from gpu_bgs.backends.images import PIXEL_TYPES, checked_image
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.detection.objects.geometry import Box
from gpu_bgs.reference import crops as reference

MAX_SIZE = 4096
# Models name an object better with its surroundings, and a mask may lack parts of it.
_PADDED = 1.5
_LEAST_SIDE = 64


@cache
def _kernel(pixel: str) -> Kernel:
    return Kernel(reference.cut_crop, "cut_crop.cu", {"PIXEL": pixel})


def square_around(box: Box, frame_size: tuple[int, int]) -> Box:
    """Return a padded square that holds a box. It leaves the frame only if the box is longer than that allows."""
    x, y, width, height = box
    side = max(min(max(round(_PADDED * max(width, height)), _LEAST_SIDE), *frame_size), width, height)

    def corner(middle: int, room: int) -> int:
        return min(max(middle - side // 2, 0), room) if room >= 0 else room // 2

    return corner(x + width // 2, frame_size[0] - side), corner(y + height // 2, frame_size[1] - side), side, side


def cut_crops(backend: Backend, image: Any, squares: Sequence[Box], size: int) -> Array:
    """Return N x size x size x 3 of the image's type, where the image is. One launch makes them all."""
    with backend.scope([image]):
        picture = backend.upload(checked_image(image, backend, "image"))
        crops = backend.xp.empty((len(squares), size, size, 3), picture.dtype)
        kernel = _kernel(PIXEL_TYPES[picture.dtype])
        source = dict(zip(("height", "width", "channels"), picture.shape, strict=True), image=picture, size=size)
        jobs = [
            Job(kernel, crop=crops[number], left=left, top=top, side=side, **source)
            for number, (left, top, side, _) in enumerate(squares)
        ]
        backend.run([[Launch(kernel, job, size, size)] for job in jobs])
        result = backend.result(crops, like=image)
    return result()
