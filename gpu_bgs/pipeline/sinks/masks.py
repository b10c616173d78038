"""A mask for each frame, in a folder or in a lossless video."""

from pathlib import Path

import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.detection.result import Detection
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.video.stills import write_image
from gpu_bgs.video.writer import VideoWriter


def is_mask_video(path: Path) -> bool:
    """Masks go in a video if the name says so, and otherwise in a folder."""
    return path.suffix.lower() == ".mkv"


class MaskSink(Sink):
    """A damaged frame's mask is empty, and a frame that `max_fps` skips repeats the last one."""

    every_frame = True

    def __init__(self, path: Path, fps: float) -> None:
        self._folder = path
        self._video = VideoWriter(path, fps=fps, lossless=True) if is_mask_video(path) else None
        self._last: Detection | None = None

    def write(self, item: Item) -> None:
        if (frame := item.decoded) is None:
            return
        found = self._last = None if frame.corrupt else item.detection or self._last
        mask = to_host(found.mask) if found else np.zeros(frame.image.shape[:2], np.uint8)
        if self._video:
            self._video.write(mask, item.time)
        else:
            write_image(self._folder / f"bin{item.frame:06d}.png", mask)

    def close(self) -> None:
        if self._video:
            self._video.close()
