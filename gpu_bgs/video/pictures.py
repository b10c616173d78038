"""A decoded picture as an upright grey or BGR array, at full range."""

import threading
from typing import Any

import cv2
from av import VideoFrame
from av.video.reformatter import Colorspace, VideoReformatter

_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
# The colour matrices that FFmpeg converts, by number. It refuses the rest, which are mostly wrong tags.
_KNOWN_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)


def quarter_turns(picture: VideoFrame) -> int:
    """Counterclockwise quarter turns that set the picture upright."""
    return round(picture.rotation / 90) % 4


class Converter:
    """Converts one source's pictures, from any thread. It keeps FFmpeg's scaler, which is slow to set up."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._lock = threading.Lock()

    def __call__(self, picture: VideoFrame) -> Any:
        layout = picture.format
        grey = len(layout.components) <= 2 and not layout.has_palette
        if layout.components[0].bits > 8:
            target = "gray16le" if grey else "bgr48le"
        else:
            target = "gray" if grey else "bgr24"
        matrix = None if picture.colorspace in _KNOWN_MATRICES else Colorspace.ITU601
        with self._lock:
            converted = self._reformatter.reformat(picture, format=target, src_colorspace=matrix, threads=1)
        image = converted.to_ndarray()
        turns = quarter_turns(picture)
        return cv2.rotate(image, _ROTATIONS[turns]) if turns else image
