"""What a monitor makes of each frame: sinks take it, and `watch` yields it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_bgs.detection.result import Detection
from gpu_bgs.events import Event
from gpu_bgs.subtractor import BackgroundSubtractor
from gpu_bgs.video.frames import Frame


@dataclass(eq=False)
class Item:
    """One frame of one camera, with what was found in it. It is the caller's to keep.

    A camera that goes down has no frame to report it with: that item has `events`, no `boxes`, and None
    for `frame`, `image` and `detection`.
    """

    camera: str
    time: float
    """Unix time for a live camera; seconds from the start for a file."""
    events: list[Event]
    """The events that this frame brought about, as in the event log."""
    frame: int | None = None
    """The frame's number, counted from 1."""
    detection: Detection | None = field(default=None, repr=False)
    """`.mask`, `.zones` and `.light_changed`."""
    decoded: Frame | None = field(default=None, repr=False)
    """The decoder's frame. Its `image` is grey or BGR, on the host or the GPU, and made when first read."""
    subtractor: BackgroundSubtractor | None = field(default=None, repr=False)
    """The camera's, which judged the frame."""
    live: bool = False

    @property
    def device(self) -> str:
        """The backend that analysed the frame: "cuda:N", "cpu" or "numpy"."""
        return self.subtractor.backend if self.subtractor else "cpu"

    @property
    def boxes(self) -> NDArray[np.int32]:
        """N x 4 on the host: x, y, width and height of each moving object, in pixels of `image`."""
        return np.empty((0, 4), np.int32) if self.detection is None else self.detection.boxes

    @cached_property
    def image(self) -> Any:
        """Height x width x 3, BGR; uint16 if the video has over 8 bits. A CuPy array if `device` is a GPU."""
        if self.decoded is None:
            return None
        kind, _, index = self.device.partition(":")
        if kind != "cuda":
            return _colour(self.decoded.image)
        import cupy

        with cupy.cuda.Device(int(index or 0)):
            image = _colour(cupy.asarray(self.decoded.image))
            cupy.cuda.get_current_stream().synchronize()  # The caller's model may run on any stream.
        return image


def _colour(image: Any) -> Any:
    return image[..., None].repeat(3, axis=2) if image.ndim == 2 else image[..., :3]
