"""Padded squares around objects, cut and resized where the frame is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_bgs.backends import Backend
from gpu_bgs.backends.images import checked_image
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.detection.objects.geometry import Box
from gpu_bgs.options import Options
from gpu_bgs.pixels.display import to_8_bits, white_of
from gpu_bgs.pixels.reading import convert, upload
from gpu_bgs.pixels.yuv import YuvImage, as_yuv
from gpu_bgs.reference import crops as reference

MAX_SIZE = 4096
# Models name an object better with its surroundings, and a mask may lack parts of it.
_PADDED = 1.5
_LEAST_SIDE = 64

_CUT_CROP = Kernel(reference.cut_crop, "cut_crop.cu")


def square_around(box: Box, frame_size: tuple[int, int]) -> Box:
    """Return a padded square that holds a box. It stays in the frame if the box allows."""
    x, y, width, height = box
    side = max(min(max(round(_PADDED * max(width, height)), _LEAST_SIDE), *frame_size), width, height)

    def corner(middle: int, room: int) -> int:
        return min(max(middle - side // 2, 0), room) if room >= 0 else room // 2

    return (
        corner(x + width // 2, frame_size[0] - side),
        corner(y + height // 2, frame_size[1] - side),
        side,
        side,
    )


def cut_crops(
    backend: Backend, options: Options, frame: Any, squares: Sequence[Box], size: int, like: Any
) -> Array:
    """Return N x size x size x 3 of uint8, where `like` is. One launch makes them all."""
    with backend.scope([like]):
        crops = backend.xp.empty((len(squares), size, size, 3), np.uint8)
        if squares:
            picture = _picture(backend, options, frame)
            source = dict(zip(("height", "width", "channels"), picture.shape, strict=True), image=picture)
            jobs = [
                Job(_CUT_CROP, crop=crops[number], left=left, top=top, side=side, size=size, **source)
                for number, (left, top, side, _) in enumerate(squares)
            ]
            backend.run([[Launch(_CUT_CROP, job, size, size)] for job in jobs])
        result = backend.result(crops, like=like)
    return result()


def _picture(backend: Backend, options: Options, frame: Any) -> Array:
    frame = as_yuv(frame, options.pixel_format, backend)
    if isinstance(frame, YuvImage):
        picture = backend.xp.empty(frame.shape, frame.dtype)
        backend.run([[convert(upload(frame.checked(backend), backend), picture)]])
    else:
        picture = checked_image(frame, backend)
    return backend.upload(to_8_bits(picture, white_of(frame, options), options.black))
