"""What the two detectors share."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from gpu_bgs.backends import Backend
from gpu_bgs.backends.images import levels_of
from gpu_bgs.backends.launch import Array, Launch, Plan
from gpu_bgs.detection.grid import MAX_SCALE, FrameFormat, Grid
from gpu_bgs.options import Options
from gpu_bgs.regions.filtering import denoise_plan


class Step(NamedTuple):
    """What a detector is told about one frame."""

    learned: int
    """Frames in the model so far; 0 starts it from this one."""
    seconds: float = 0.0
    """Time since the last frame."""
    rate: float | None = None
    """The caller's learning rate, below 1; None for the automatic one."""
    hold: Array | None = None
    """uint8 cells that must not be learned."""


class Detector(ABC):
    """One camera's model. It only describes work; the caller runs it, perhaps beside other cameras'."""

    state: dict[str, Array]
    """Everything that one frame hands to the next, and so what a saved model holds."""
    marked: Array
    """The foreground cells of the last frame, 0 or 1."""

    def __init__(self, backend: Backend, options: Options, frame: FrameFormat) -> None:
        self.backend, self.options = backend, options
        coarsest = -(-frame.height // (options.max_height or frame.height))
        scale = min(max(self.natural_scale(frame), coarsest), MAX_SCALE)
        levels = levels_of(np.dtype(frame.dtype), options.white, options.black)
        self.grid = Grid(backend, frame, scale, levels, options)
        self._denoise: Plan = ()
        if options.denoise:
            self._filtered = backend.xp.empty(frame[:3], frame.dtype)
            bounds = levels.black, levels.black + 255 / levels.gain
            self._denoise = denoise_plan(backend, self._filtered, self._filtered, bounds)

    def ingest(self, frame: Array) -> list[Launch]:
        """Return the launches that fill the grid's cells."""
        if self._denoise:
            self._filtered[...] = frame[..., :3]
            frame = self._filtered
        return [*self._denoise, self.grid.reduce(frame)]

    def natural_scale(self, frame: FrameFormat) -> int:
        return 1

    @property
    def settled_after(self) -> int:
        """The number of frames that a given image of the empty scene stands for."""
        return 1

    @abstractmethod
    def stages(self, frame: Array, step: Step) -> list[Launch]:
        """Return the launches that lead from a frame to `marked` and update the model."""

    @abstractmethod
    def background(self) -> np.ndarray:
        """Return the empty scene in grey levels, as frame height x frame width x channels."""

    def outputs(self, mask: Array, report: Array | None) -> list[Launch]:
        """Return the launches that write `marked` to a mask and, if one is given, a report."""
        boxes = [] if report is None else [self.grid.find_boxes(self.marked, report)]
        return [*boxes, self.grid.enlarge(self.marked, mask)]
