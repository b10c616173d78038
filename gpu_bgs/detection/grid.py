"""The cells that a detector works on, and the stages that lead to them and back."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from gpu_bgs.backends import Backend
from gpu_bgs.backends.images import PIXEL_TYPES, Levels
from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.detection import zones
from gpu_bgs.options import Options
from gpu_bgs.reference import cells as reference

MAX_SCALE = 64  # a block holds whole cells in shared memory
WORD_TILES = {"gpu_tile": (4, 64), "host_tile": (64, 32)}
"""Blocks of the stages in which a thread owns a word of 32 cells."""


class FrameFormat(NamedTuple):
    height: int
    width: int
    channels: int
    """1 or 3."""
    dtype: str

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {'grey' if self.channels == 1 else 'colour'} {self.dtype}"


class Report(NamedTuple):
    boxes: np.ndarray
    light_changed: bool
    zones: tuple[str, ...]


class Reading(NamedTuple):
    """The compile-time parameters of a kernel that reads frames."""

    scale: int
    channels: int
    pixel: str
    pixel_step: int

    def defines(self) -> dict[str, Any]:
        return {name.upper(): value for name, value in self._asdict().items()}


@cache
def _reduce_kernel(reading: Reading) -> Kernel:
    gpu_tile = (32, max(1, min(8, 32 // reading.scale)))
    host_tile = (max(16, 2048 // reading.scale), 4)
    return Kernel(reference.reduce, "reduce.cu", reading.defines(), gpu_tile, host_tile)


@cache
def _enlarge_kernel(scale: int) -> Kernel:
    gpu_tile = (max(1, 128 // scale), max(1, 32 // scale))
    return Kernel(reference.enlarge, "enlarge.cu", {"SCALE": scale}, gpu_tile, (max(16, 2048 // scale), 16))


_FIND_BOXES = Kernel(
    reference.find_boxes,
    "find_boxes.cu",
    gpu_tile=WORD_TILES["gpu_tile"],
    host_tile=WORD_TILES["host_tile"],
    passes=("start_boxes", "join_boxes", "measure_boxes", "report_boxes"),
    scratch=("words", "parents", "tallies", "report"),  # boxes are listed in any order
)


def report_length() -> int:
    layout = constants("find_boxes.cu")
    return layout.REPORT_HEAD + 4 * layout.MAX_BOXES


@dataclass(eq=False)
class Grid:
    """One camera's frames as cells of `scale` x `scale` pixels, with its zones."""

    backend: Backend
    frame: FrameFormat
    scale: int
    levels: Levels
    options: Options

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
        self._sizes = self.size | {"frame_width": self.frame.width, "frame_height": self.frame.height}
        self.frame_fields = self._sizes | self.levels._asdict()
        self._reduce = Job(_reduce_kernel(Reading(1, 1, "u8", 1)), cells=self.cells, **self.frame_fields)
        self._enlarge = Job(_enlarge_kernel(self.scale), **self._sizes)
        self._draw_zones()
        self._reduce.watched = self.watched

    def _draw_zones(self) -> None:
        """A cell is watched only if all of it is: what happens outside must not leak into the model."""
        options, size = self.options, self.frame[:2]
        self._zone_names = tuple(options.zones or ())
        self._zone_bits = None
        if options.zones is None and options.exclude is None:
            self.watched = self.backend.xp.ones(self.shape, np.uint8)
            return
        watched = np.full(size, options.zones is None)
        if options.zones:
            bits = np.zeros(self.shape, np.int32)
            for bit, shape in enumerate(options.zones.values()):
                inside = zones.draw(shape, *size)
                watched |= inside
                bits |= self.any_in_cell(inside).astype(np.int32) << bit
            self._zone_bits = self.backend.upload(bits)
        for shape in [options.exclude] if isinstance(options.exclude, np.ndarray) else options.exclude or ():
            watched &= ~zones.draw(shape, *size)
        self.watched = self.backend.upload((~self.any_in_cell(~watched)).view(np.uint8))
        if self.scale > 1:
            self._enlarge.watched = self.backend.upload(watched * np.uint8(255))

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

    def reading(self, frame: Array) -> Reading:
        return Reading(self.scale, self.frame.channels, PIXEL_TYPES[frame.dtype], frame.shape[2])

    def reduce(self, frame: Array) -> Launch:
        """Fill `cells` from a frame in the backend's memory."""
        self._reduce.frame = frame
        return Launch(_reduce_kernel(self.reading(frame)), self._reduce, self.width, self.height)

    def enlarge(self, marked: Array, mask: Array) -> Launch:
        self._enlarge.marked, self._enlarge.mask = marked, mask
        return Launch(_enlarge_kernel(self.scale), self._enlarge, self.width, self.height)

    @cached_property
    def boxes_job(self) -> Job:
        tallies = self.backend.xp.empty((self.slots, constants("find_boxes.cu").BOX_TALLY), np.int32)
        scratch = {"words": self.words, "parents": self.parents, "tallies": tallies}
        return Job(_FIND_BOXES, zones=self._zone_bits, **scratch, **self.size)

    def find_boxes(self, marked: Array, report: Array) -> Launch:
        self.boxes_job.marked, self.boxes_job.report = marked, report
        return Launch(_FIND_BOXES, self.boxes_job, self.words_in_row, self.height)

    def read_report(self, report: np.ndarray) -> Report:
        """Return boxes in source pixels, from the top of the frame down."""
        layout = constants("find_boxes.cu")
        count, zone_bits, light_changed = report[:3].tolist()
        listed = report[layout.REPORT_HEAD :][: 4 * count] if count <= layout.MAX_BOXES else report[4:8]
        scale, frame = self.scale, self.frame
        boxes = [
            (
                x * scale,
                y * scale,
                min((right + 1) * scale, frame.width) - x * scale,
                min((bottom + 1) * scale, frame.height) - y * scale,
            )
            for x, y, right, bottom in listed.reshape(-1, 4).tolist()
        ]
        boxes.sort(key=lambda box: (box[1], box))
        names = tuple(name for bit, name in enumerate(self._zone_names) if zone_bits >> bit & 1)
        return Report(np.array(boxes, np.int32).reshape(-1, 4), bool(light_changed), names)
