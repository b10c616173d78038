"""What the two detectors share."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpu_bgs.backends import Backend
from gpu_bgs.backends.launch import Array, Launch
from gpu_bgs.detection.boxes import BoxFinder
from gpu_bgs.detection.grid import MAX_SCALE, FrameFormat, Grid
from gpu_bgs.detection.ingest import Ingest
from gpu_bgs.options import Options

KEEP, DISMISS = 1, 2
"""The values of `Step.hold`: never absorb this cell; learn it as background now, and unmark it."""


class Step(NamedTuple):
    """What a detector is told about one frame."""

    learned: int
    """Frames in the model so far; 0 starts it from this one."""
    seconds: float = 0.0
    """Time since the last frame."""
    rate: float | None = None
    """The caller's learning rate, below 1; None for the automatic one."""
    hold: Array | None = None
    """uint8 cells: 0, `KEEP` or `DISMISS`."""


class Detector(ABC):
    """One camera's model. It only describes work; the caller runs it, perhaps beside other cameras'."""

    sees_beyond_zones = False
    """See `Grid`."""
    state: dict[str, Array]
    """Everything that one frame hands to the next, and so what a saved model holds."""
    marked: Array
    """The foreground cells of the last frame, 0 or 1."""
    confidence: Array | None = None
    """uint8 cells, 0 to 255: how surely each is foreground. Without it, a marked cell is sure."""
    light_changed: Array | None = None
    """One int32 that is not 0 while the light changes, if the detector can tell."""

    def __init__(self, backend: Backend, options: Options, frame: FrameFormat) -> None:
        self.backend, self.options = backend, options
        coarsest = -(-frame.height // (options.max_height or frame.height))
        scale = min(max(self.natural_scale(frame), coarsest), MAX_SCALE)
        self.grid = Grid(backend, frame, scale, options, self.sees_beyond_zones)
        self.ingest = Ingest(backend, options, self.grid)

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

    @cached_property
    def boxes(self) -> BoxFinder:
        return BoxFinder(
            self.grid, marked=self.marked, confidence=self.confidence, light_changed=self.light_changed
        )

    def into_mask(self, mask: Array) -> list[Launch]:
        """Return the launches that write `marked` to a mask, when no boxes are wanted."""
        return [self.grid.enlarger.into_mask(self.marked, mask)]

    def take_over(self, earlier: "Detector") -> bool:
        """Continue the model of a detector that had other options. Tell whether that was possible."""
        own, other = ((type(each), each.grid.scale, each.ingest.stated) for each in (self, earlier))
        if own != other:
            return False
        self.restore(earlier.state)
        return True

    def restore(self, state: dict[str, Array]) -> None:
        """Go on from another model's `state`, whose arrays have the same shapes. Some may be absent."""
        for name in self.state.keys() & state.keys():
            self.state[name][...] = self.backend.upload(state[name])
