"""A video of every frame with what was found in it."""

from pathlib import Path

from gpu_bgs.backends import to_host
from gpu_bgs.detection.result import Detection
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.overlay import draw_overlay
from gpu_bgs.pipeline.pictures import picture_of
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.video.writer import VideoWriter


class OverlaySink(Sink):
    """A damaged frame is left unmarked, and a frame that `max_fps` skips gets the last marks."""

    every_frame = True

    def __init__(self, path: Path, fps: float) -> None:
        self._video = VideoWriter(path, fps=fps)
        self._last: Detection | None = None

    def write(self, item: Item) -> None:
        if (frame := item.decoded) is None or item.subtractor is None:
            return
        found = self._last = None if frame.corrupt else item.detection or self._last
        picture = picture_of(item)
        if found:
            picture = draw_overlay(
                picture,
                to_host(found.mask),
                found.boxes,
                light_changed=found.light_changed,
                objects=found.objects,
                options=item.subtractor.options,
            )
        self._video.write(picture, item.time)

    def close(self) -> None:
        self._video.close()
