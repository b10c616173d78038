"""Frames as small pictures for people to look at."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_bgs.backends import to_host
from gpu_bgs.backends.images import MAX_SIDE
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.overlay import to_display
from gpu_bgs.pixels.display import to_8_bits, white_of

_JPEG_QUALITY = 80


def picture_of(item: Item, side: int = MAX_SIDE) -> NDArray[np.uint8]:
    """A new uint8 BGR picture of an item's frame, of at most `side` pixels each way."""
    assert item.decoded and item.subtractor
    frame, options = item.decoded, item.subtractor.options
    image = shrink(to_host(frame.image), side)
    return to_display(to_8_bits(image, white_of(frame.pixels, options), options.black))


def shrink(image: NDArray[Any], side: int) -> NDArray[Any]:
    """The image itself if it has at most `side` pixels each way, and otherwise a smaller copy."""
    scale = side / max(image.shape[:2])
    if scale >= 1:
        return image
    size = [max(round(length * scale), 1) for length in image.shape[1::-1]]
    # Averaging areas is quick only by a factor of two, and interpolating is free of moiré only up to that.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size)


def to_jpeg(picture: NDArray[Any]) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
