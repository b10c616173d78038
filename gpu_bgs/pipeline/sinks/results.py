"""Writing one source's masks and overlay."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.backends.images import levels_of
from gpu_bgs.pipeline.analysis import Step
from gpu_bgs.pipeline.overlay import draw_overlay, to_display
from gpu_bgs.video.stills import write_image
from gpu_bgs.video.writer import VideoWriter


def is_mask_video(path: Path) -> bool:
    """Masks go in a video if the name says so, and otherwise in a folder."""
    return path.suffix.lower() == ".mkv"


class ResultWriter:
    """Writes each step's mask and overlay to the paths that are given. A damaged frame's mask is empty."""

    def __init__(self, *, masks: Path | None, overlay: Path | None, fps: float) -> None:
        self._folder = masks if masks and not is_mask_video(masks) else None
        self._masks = VideoWriter(masks, fps=fps, lossless=True) if masks and not self._folder else None
        self._overlay = VideoWriter(overlay, fps=fps) if overlay else None

    def write(self, step: Step) -> None:
        frame, found = step.frame, step.detection
        if frame is None or not (self._folder or self._masks or self._overlay):
            return
        mask = to_host(found.mask) if found else np.zeros(frame.image.shape[:2], np.uint8)
        if self._folder:
            write_image(self._folder / f"bin{frame.number:06d}.png", mask)
        if self._masks:
            self._masks.write(mask, frame.time)
        if self._overlay:
            picture = to_host(frame.image)
            if step.options and picture.dtype != np.uint8:
                picture = to_display(
                    picture, levels_of(picture.dtype, step.options.white, step.options.black)
                )
            if found:
                picture = draw_overlay(picture, mask, found.boxes, light_changed=found.light_changed)
            self._overlay.write(picture if found else to_display(picture), frame.time)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with ExitStack() as cleanup:
            for video in filter(None, (self._masks, self._overlay)):
                cleanup.callback(video.close)
