"""Drawing what was detected on a frame."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_bgs.backends.images import Levels

_MASK_TINT = (0, 0, 110, 0)
_BOX_COLOUR = (80, 255, 80)
_LIGHT_COLOUR = (0, 220, 255)


def to_display(image: NDArray[Any], levels: Levels | None = None) -> NDArray[np.uint8]:
    """A new uint8 BGR picture of any host image. Without `levels`, deep data is stretched to fit."""
    if image.dtype != np.uint8:
        black, gain = levels or (float(image.min()), 255 / (float(np.ptp(image)) or 1))
        image = cv2.addWeighted(image, gain, image, 0, -black * gain, dtype=cv2.CV_8U)
    if image.shape[2:] in ((), (1,)):
        return np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), np.uint8)
    return image[..., :3].copy()


def draw_overlay(
    image: NDArray[Any],
    mask: NDArray[np.uint8] | None = None,
    boxes: Any = (),
    *,
    light_changed: bool = False,
) -> NDArray[np.uint8]:
    """A new uint8 BGR picture: the mask in red, the boxes (x, y, w, h) in green. Host arrays only."""
    picture = to_display(image)
    if mask is not None and (area := cv2.boundingRect(mask))[2]:
        window = np.s_[area[1] : area[1] + area[3], area[0] : area[0] + area[2]]
        tinted = cv2.add(cv2.convertScaleAbs(picture[window], alpha=0.6), _MASK_TINT)
        cv2.copyTo(tinted, mask[window], picture[window])
    line = max(1, round(min(picture.shape[:2]) / 360))
    for x, y, width, height in np.asarray(boxes, int).tolist():
        cv2.rectangle(picture, (x, y), (x + width - 1, y + height - 1), _BOX_COLOUR, line)
    if light_changed:
        place, font = (8 * line, 20 * line), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(picture, "light change", place, font, line / 2, _LIGHT_COLOUR, line, cv2.LINE_AA)
    return picture
