"""A camera's latest frame, for the page."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.overlay import draw_overlay
from gpu_bgs.pipeline.pictures import picture_of, to_jpeg


class Preview(NamedTuple):
    jpeg: bytes
    objects: list[dict[str, Any]]
    """`id`, `label`, `moving`, `zones`, and `box` in fractions of the frame."""


def make_preview(item: Item | None, side: int, marked: bool) -> Preview | None:
    """The mask is always tinted. Without `marked`, the objects and the zones are left to the page."""
    if item is None or item.subtractor is None or (found := item.detection) is None:
        return None
    picture, mask = picture_of(item, side), to_host(found.mask)
    mask = np.asarray(cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST), np.uint8)
    marks: dict[str, Any] = {}
    if marked:
        boxes = found.boxes * picture.shape[1] / found.size[0]
        marks = {
            "boxes": boxes,
            "objects": found.objects,
            "options": item.subtractor.options,
            "size": found.size,
        }
    picture = draw_overlay(picture, mask, light_changed=found.light_changed, **marks)
    objects = [
        {name: getattr(thing, name) for name in ("id", "label", "moving", "zones")}
        | {"box": np.divide(thing.box, 2 * found.size).round(4).tolist()}
        for thing in found.objects
    ]
    return Preview(to_jpeg(picture), objects)
