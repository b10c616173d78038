"""Drawing what was detected on a frame."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_bgs.detection.objects.tracked_object import TrackedObject
from gpu_bgs.options import Options
from gpu_bgs.pixels.display import to_8_bits
from gpu_bgs.shapes import draw

_MASK_TINT = (0, 0, 110, 0)
_BOX_COLOUR = (80, 255, 80)
_BLOB_COLOUR = (200, 200, 200)
_STOPPED_COLOUR = (0, 160, 255)
_ZONE_COLOUR = (255, 200, 0)
_LINE_COLOUR = (255, 80, 255)
_LIGHT_COLOUR = (0, 220, 255)


def to_display(image: NDArray[Any]) -> NDArray[np.uint8]:
    """A new uint8 BGR picture of any host image."""
    image = to_8_bits(image)
    if image.shape[2:] in ((), (1,)):
        return np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), np.uint8)
    return image[..., :3].copy()


def draw_overlay(
    image: NDArray[Any],
    mask: NDArray[np.uint8] | None = None,
    boxes: Any = (),
    *,
    light_changed: bool = False,
    objects: Sequence[TrackedObject] | None = None,
    options: Options | None = None,
    size: tuple[int, int] | None = None,
) -> NDArray[np.uint8]:
    """A new uint8 BGR picture with the mask in red. Host arrays only.

    Args:
        boxes: x, y, width and height, in the picture's pixels. They are green, or grey beside `objects`.
        objects: Drawn with their ids, labels and trails: green while they move, orange when stopped.
        options: Their zones and lines are drawn.
        size: The width and height of the frame that `objects` were found in, if the picture is resized.
    """
    picture = to_display(image)
    if mask is not None and (area := cv2.boundingRect(mask))[2]:
        window = np.s_[area[1] : area[1] + area[3], area[0] : area[0] + area[2]]
        tinted = cv2.add(cv2.convertScaleAbs(picture[window], alpha=0.6), _MASK_TINT)
        cv2.copyTo(tinted, mask[window], picture[window])
    pen = _Pen(picture)
    if options:
        _draw_places(pen, options)
    for box in boxes:
        pen.box(box, _BOX_COLOUR if objects is None else _BLOB_COLOUR)
    scale = np.divide(pen.size, size or pen.size)
    for thing in objects or ():
        colour = _BOX_COLOUR if thing.moving else _STOPPED_COLOUR
        box = np.tile(scale, 2) * thing.box
        pen.path(np.vstack([scale * thing.trail, box[:2] + box[2:] * (0.5, 1)]), colour)
        pen.box(box, colour)
        pen.text(f"{thing.id} {thing.label or ''}".rstrip(), box[:2], colour)
    if light_changed:
        pen.text("light change", (8 * pen.width, 24 * pen.width), _LIGHT_COLOUR)
    return picture


class _Pen:
    """Draws with a width that suits the picture's size."""

    def __init__(self, picture: NDArray[np.uint8]) -> None:
        self._picture, self.size = picture, picture.shape[1::-1]
        self.width = max(1, round(min(self.size) / 360))

    def box(self, box: Any, colour: tuple[int, ...]) -> None:
        x, y, width, height = map(int, box)
        cv2.rectangle(self._picture, (x, y), (x + width - 1, y + height - 1), colour, self.width)

    def path(self, points: Any, colour: tuple[int, ...], *, closed: bool = False) -> None:
        corners = np.minimum(points, np.subtract(self.size, 1)).astype(np.int32)
        cv2.polylines(self._picture, [corners], closed, colour, self.width, cv2.LINE_AA)

    def text(self, text: str, above: Any, colour: tuple[int, ...]) -> None:
        """Write above a point, or as near to that as stays in the picture."""
        font, scale = cv2.FONT_HERSHEY_SIMPLEX, self.width / 2
        (width, height), descent = cv2.getTextSize(text, font, scale, self.width)
        place = max(min(int(above[0]), self.size[0] - width), 0), max(int(above[1]) - descent, height + 1)
        cv2.putText(self._picture, text, place, font, scale, colour, self.width, cv2.LINE_AA)


def _draw_places(pen: _Pen, options: Options) -> None:
    for name, shape in options.zone_shapes.items():
        outlines = [np.multiply(shape, pen.size)] if isinstance(shape, list) else _outlines(shape, pen)
        for outline in outlines:
            pen.path(outline, _ZONE_COLOUR, closed=True)
        if outlines:
            pen.text(name, min(outlines[0].tolist(), key=sum), _ZONE_COLOUR)
    for name, ends in (options.lines or {}).items():
        pen.path(points := np.multiply(ends, pen.size), _LINE_COLOUR)
        pen.text(name, points[0], _LINE_COLOUR)  # at the first point, from which left and right are told


def _outlines(mask: NDArray[np.bool_], pen: _Pen) -> list[Any]:
    inside = draw(mask, *pen.size[::-1]).view(np.uint8)
    return [contour[:, 0] for contour in cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]]
