"""A decoded picture as its own planes, or as an upright grey or BGR array at full range."""

import threading
from typing import Any

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from gpu_bgs.pixels.yuv import YuvImage

_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
# The colour matrices that FFmpeg converts, by number. It refuses the rest, which are mostly wrong tags.
_KNOWN_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
_NAMED_MATRICES = {1: "bt709", 4: "fcc", 7: "smpte240m", 9: "bt2020"}
_PLANE_TYPES: dict[str, np.dtype] = {
    **dict.fromkeys(["yuv420p", "yuvj420p", "nv12"], np.dtype(np.uint8)),
    **dict.fromkeys(["yuv420p10le", "p010le"], np.dtype(np.uint16)),
}


def quarter_turns(picture: VideoFrame) -> int:
    """Counterclockwise quarter turns that set the picture upright."""
    return round(picture.rotation / 90) % 4


def described(planes: tuple[Any, ...], picture: VideoFrame) -> YuvImage:
    """A picture's planes with its range, matrix and rotation. Untagged video is limited-range BT.601."""
    full_range = picture.color_range == ColorRange.JPEG or picture.format.name == "yuvj420p"
    matrix = _NAMED_MATRICES.get(picture.colorspace, "bt601")
    return YuvImage(planes, full_range, matrix, quarter_turns(picture))


def host_planes(picture: VideoFrame) -> YuvImage | None:
    """Views of a 4:2:0 picture's memory, which they keep alive; None for any other picture."""
    dtype, planes = _PLANE_TYPES.get(picture.format.name), picture.planes
    if dtype is None or planes[0].line_size < 0:
        return None
    views = []
    for index, plane in enumerate(planes):
        values = plane.width * (2 if index and len(planes) == 2 else 1)
        rows = np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)
        views.append(rows[:, :values])
    return described(tuple(views), picture)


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
