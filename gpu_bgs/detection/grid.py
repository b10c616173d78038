"""The cells that a detector works on, and the stages that lead to them and back."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpu_bgs import shapes
from gpu_bgs.backends import Backend
from gpu_bgs.backends.launch import Array
from gpu_bgs.detection.enlarging import Enlarger
from gpu_bgs.detection.objects.places import Places
from gpu_bgs.detection.objects.track import View
from gpu_bgs.options import Options

MAX_SCALE = 64  # a block holds whole cells in shared memory
WORD_TILES = {"gpu_tile": (4, 64), "host_tile": (64, 32)}
"""Blocks of the stages in which a thread owns a word of 32 cells."""


class FrameFormat(NamedTuple):
    height: int
    width: int
    channels: int
    """1 or 3."""
    dtype: str
    measured: bool = False
    """They are floats that hold temperatures or counts, not brightness from 0 to 1."""

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {'grey' if self.channels == 1 else 'colour'} {self.dtype}"


@dataclass(eq=False)
class Grid:
    """One camera's frames as cells of `scale` x `scale` pixels, with its zones."""

    backend: Backend
    frame: FrameFormat
    scale: int
    options: Options
    sees_beyond_zones: bool = False
    """The detector models all that is not excluded, and only reports inside the zones."""

    def __post_init__(self) -> None:
        self.height, self.width = -(-self.frame.height // self.scale), -(-self.frame.width // self.scale)
        self.shape = self.height, self.width
        self.words_in_row = -(-self.width // 32)
        self.slots = -(-self.height // 2) * -(-self.width // 2)
        empty = self.backend.xp.empty
        self.cells = empty((self.frame.channels, *self.shape), np.float32)
        self.words, self.parents = (
            empty((self.height, self.words_in_row), np.uint32),
            empty(self.shape, np.int32),
        )
        self.size = {"width": self.width, "height": self.height}
        self._draw_zones()

    def _draw_zones(self) -> None:
        """A cell is watched only if all of it is: what happens outside must not leak into the model."""
        options, size, upload = self.options, self.frame[:2], self.backend.upload
        zones = options.zone_shapes
        inside = {name: self.any_in_cell(shapes.draw(shape, *size)) for name, shape in zones.items()}
        planes = [cells.astype(np.int32) << bit for bit, cells in enumerate(inside.values())]
        bits = np.bitwise_or.reduce(planes) if planes else None
        self.zone_bits = None if bits is None else upload(bits)
        """int32 cells with a bit for each zone; None without zones."""
        self.places = Places(options, View(self.frame.width, self.frame.height, self.scale), bits)

        # Where zones that have their own value overlap, the one that finds more wins.
        self.sensitivity = self.min_area = None
        """uint8 cells, 0 to 255; and int32 cells, 0 for the camera's own. None if no zone has its own."""
        if own := options.zone_settings("sensitivity"):
            levels = np.full(self.shape, round(255 * options.sensitivity), np.uint8)
            for name in sorted(own, key=own.__getitem__):
                levels[inside[name]] = round(255 * own[name])
            self.sensitivity = upload(levels)
        if own := options.zone_settings("min_size"):
            areas = np.zeros(self.shape, np.int32)
            for name in sorted(own, key=own.__getitem__, reverse=True):
                areas[inside[name]] = self.area_in_cells(own[name])
            self.min_area = upload(areas)

        if zones or options.exclude is not None:
            watched = shapes.watched_pixels(zones.values(), options.exclude, *size)
            self.watched = upload((~self.any_in_cell(~watched)).view(np.uint8))
            pixels = upload(watched * np.uint8(255)) if self.scale > 1 else None
        else:
            self.watched, pixels = self.backend.xp.ones(self.shape, np.uint8), None
        self.visible = self.watched
        """The cells that the detector gets to see; the others are black."""
        if zones and self.sees_beyond_zones:
            excluded = ~shapes.watched_pixels((), options.exclude, *size)
            self.visible = upload((~self.any_in_cell(excluded)).view(np.uint8))
        self.enlarger = Enlarger(self.backend, size, self.scale, pixels)

    def area_in_cells(self, side: float) -> int:
        """Return the area of a square whose side is in source pixels."""
        return min(max(math.ceil((side / self.scale) ** 2), 1), 2**28)

    def any_in_cell(self, pixels: Array) -> Array:
        """Return which cells hold a set pixel of a boolean mask, on the host or the GPU."""
        scale = self.scale
        overhang = [(0, -side % scale) for side in pixels.shape]
        rows = np.pad(pixels, overhang).reshape(self.height, scale, -1).any(axis=1)
        return rows.reshape(self.height, self.width, scale).any(axis=2)

    def to_pixels(self, planes: np.ndarray) -> np.ndarray:
        """Return planes of cells as frame height x frame width x channels."""
        pixels = planes.transpose(1, 2, 0).repeat(self.scale, 1).repeat(self.scale, 0)
        return pixels[: self.frame.height, : self.frame.width]
