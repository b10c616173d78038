"""What a monitor makes of each frame: sinks take it, and `watch` yields it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_bgs.detection.objects.tracked_object import TrackedObject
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
    """`.objects`, `.mask`, `.confidence`, `.zones` and `.light_changed`."""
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
        """N x 4 on the host: x, y, width and height of each marked blob, in pixels of `image`."""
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

        from gpu_bgs.backends.cuda_memory import mark, on_device

        with on_device(int(index or 0)):
            image = _colour(cupy.asarray(self.decoded.image))
            mark(cupy.cuda.get_current_stream()).synchronize()  # The caller's model may run on any stream.
        return image

    @property
    def objects(self) -> tuple[TrackedObject, ...]:
        """The confirmed objects in view."""
        return () if self.detection is None else self.detection.objects

    def crops(self, size: int = 224) -> tuple[list[TrackedObject], Any]:
        """The objects that are due for a look, and N x size x size x 3 of uint8 BGR, where `image` is.

        See `BackgroundSubtractor.crops`.
        """
        assert self.subtractor
        camera = self.subtractor._camera
        with camera.backend.scope():
            like = camera.backend.xp.empty(1)
        due, images = camera.crops(self.detection, lambda: self.decoded and self.decoded.pixels, size, like)
        if due:
            with camera.backend.scope([images]):
                camera.backend.fetch(images[0, 0, 0])()  # Waits, as the caller's model may run on any stream.
        return due, images

    def label(self, object_id: int, label: str, *, keep: bool = False) -> None:
        """Name an object in its later events. With `keep`, it is not absorbed when it stops."""
        assert self.subtractor
        self.subtractor.label(object_id, label, keep=keep)

    def dismiss(self, object_id: int) -> None:
        """End an object that is of no interest, and learn it as background."""
        assert self.subtractor
        self.subtractor.dismiss(object_id)


def _colour(image: Any) -> Any:
    return image[..., None].repeat(3, axis=2) if image.ndim == 2 else image[..., :3]
