"""What `detect` returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpu_bgs.backends.launch import Array
from gpu_bgs.detection.enlarging import KeptCells
from gpu_bgs.detection.objects.crops import square_around
from gpu_bgs.detection.objects.geometry import Box
from gpu_bgs.detection.objects.tracked_object import TrackedObject


@dataclass(frozen=True, eq=False)
class Detection:
    """What was found in one frame. No later frame changes it."""

    _cells: KeptCells = field(repr=False)
    boxes: np.ndarray
    """N x 4 int32 on the host: x, y, width and height of each marked blob, in source pixels."""
    light_changed: bool
    zones: tuple[str, ...]
    """The names of the zones in which anything is marked."""
    skipped: bool
    """The frame came too soon for `max_fps`, so this repeats the last result."""
    time: float
    """On the clock of the objects' `since`."""
    objects: tuple[TrackedObject, ...]
    """The confirmed objects in view, oldest first."""
    hidden: tuple[TrackedObject, ...]
    """Those that are out of sight and still waited for, as they were last seen."""

    @cached_property
    def mask(self) -> Array:
        """uint8, height x width, 0 or 255. On the GPU if the frame was. It is made when first read."""
        return self._cells.mask()

    @cached_property
    def confidence(self) -> Array:
        """float32, height x width, 0 to 1. On the GPU if the frame was. It is made when first read."""
        return self._cells.confidence()

    @property
    def size(self) -> tuple[int, int]:
        """The frame's width and height."""
        return self._cells.enlarger.shape[::-1]

    def square_around(self, thing: TrackedObject) -> Box:
        """The part of the frame that an object's crop shows: x, y, width and height."""
        return square_around(thing.box, self.size)

    @property
    def view(self) -> float:
        """How well the frame shows what moves in it. Of an event's frames, the best has the most."""
        return sum(thing.view for thing in self.objects if thing.moving)
