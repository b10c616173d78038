"""`method="adaptive"`: relight the background, find what light cannot explain, judge it by blob, learn."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gpu_bgs.backends import Backend, to_host
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.detection.base import Detector, Step
from gpu_bgs.detection.grid import WORD_TILES, FrameFormat
from gpu_bgs.detection.picture import Picture
from gpu_bgs.options import Options
from gpu_bgs.reference.adaptive import blobs, candidates, learning, light, masks
from gpu_bgs.reference.adaptive.shared import C

# The constants suit pictures of about this many cells a side. Few scales mean few compiled kernels.
_CELLS_A_SIDE = 300
_SCALES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
_MIN_AREA = 12  # cells

_ROWS: dict[str, Any] = {"host_tile": (512, 16)}
_NODES: dict[str, Any] = {"threads": C.NODES_X * C.NODES_Y}
_SHAPES: dict[Callable[..., None], dict[str, Any]] = {
    learning.start_model: _ROWS,
    light.sample_light: _ROWS,
    light.fit_light: _NODES,
    light.relight: _ROWS,
    candidates.compare: _ROWS,
    candidates.gauge_misfit: _NODES,
    # Small blocks, since one without a changed cell is skipped.
    candidates.classify: {"gpu_tile": (32, 16), "host_tile": (128, 16)},
    masks.tidy: {"gpu_tile": (4, 54), "host_tile": (8, 64)},
    blobs.judge_blobs: {
        **WORD_TILES,
        "passes": ("start_blobs", "join_blobs", "measure_blobs", "rule_blobs"),
        "scratch": ("parents", "tallies"),
    },
    masks.guard: {"gpu_tile": (4, 20), "host_tile": (8, 64)},
    learning.learn: _ROWS,
}


@cache
def _kernel(twin: Callable[..., None], channels: int) -> Kernel:
    return Kernel(twin, f"adaptive/{twin.__name__}.cu", {"CHANNELS": channels}, **_SHAPES[twin])


class AdaptiveDetector(Detector):
    def __init__(self, backend: Backend, options: Options, frame: FrameFormat) -> None:
        super().__init__(backend, options, frame)
        grid = self.grid
        self.state, between_stages = self._allocate()
        self.marked = self.state["marked"]
        self._job = job = Job(
            _kernel(learning.learn, frame.channels), **self.state, **between_stages, **grid.size
        )
        job.cells, job.watched, job.parents = grid.cells, grid.watched, grid.parents
        job.strictness = options.strictness
        job.min_area = grid.area_in_cells(options.min_size) if options.min_size else _MIN_AREA
        self.light_changed = job.light_changed
        self.state |= self.ingest.state
        self._picture = Picture(self.ingest, self.marked) if grid.scale > 1 else None
        if self._picture:
            self.state["picture"] = self._picture.levels

        def over(twin: Callable[..., None], width: int = grid.width, height: int = grid.height) -> Launch:
            return Launch(_kernel(twin, frame.channels), job, width, height)

        self._start = [over(learning.start_model)]
        self._advance = [
            over(light.sample_light, C.NODES_X * C.SUB, C.NODES_Y * C.SUB),
            over(light.fit_light, 1, 1),
            over(light.relight),
            over(candidates.compare),
            over(candidates.gauge_misfit, 1, 1),
            over(candidates.classify),
            over(masks.tidy, grid.words_in_row),
            over(blobs.judge_blobs, grid.words_in_row),
            over(masks.guard, grid.words_in_row),
            over(learning.learn),
        ]

    def _allocate(self) -> tuple[dict[str, Array], dict[str, Array]]:
        """Return the model's arrays and the others. `kernels/adaptive/job.cuh` explains each."""
        grid, zeros = self.grid, self.backend.xp.zeros
        channels, kinds = grid.frame.channels, min(grid.frame.channels, 2)
        cells, words, nodes = grid.shape, grid.words.shape, (C.NODES_Y, C.NODES_X)
        model = {
            "background": zeros((channels, *cells), np.float32),
            "noise": zeros((kinds, *cells), np.uint16),
            "age": zeros(cells, np.uint16),
            "recent": zeros((channels, *cells), np.uint8),
            "history": zeros(cells, np.uint8),
            "marked": zeros(cells, np.uint8),
            "field": zeros((channels, *nodes), np.float32),
            "brightness": zeros((2, *nodes), np.float32),
            "scene": zeros(C.SCENE_SIZE, np.float32),
        }
        return model, {
            "light_changed": zeros(1, np.int32),
            "samples": zeros((2 * channels + 2, C.NODES_Y, C.SUB, C.SUB, C.NODES_X), np.float32),
            "trust": zeros(nodes, np.float32),
            "wide_field": zeros((channels, C.NODES_Y, grid.width), np.float32),
            "row_light": zeros(grid.height, np.float32),
            "expected": zeros((channels, *cells), np.float32),
            "gains": zeros(cells, np.float32),
            "squares": zeros((kinds, *cells), np.float32),
            "limits": zeros((kinds, *cells), np.float32),
            "evidence": zeros((C.EVIDENCE_PLANES, *words), np.uint32),
            "classes": zeros((C.CLASSES, *words), np.uint32),
            "tallies": self.backend.xp.empty((C.CLASSES, grid.slots, C.BLOB_TALLY), np.int32),
            "rulings": zeros((C.RULINGS, *words), np.uint32),
            "verdicts": zeros((grid.height, 32 * grid.words_in_row), np.uint8),
        }

    def natural_scale(self, frame: FrameFormat) -> int:
        scale = math.sqrt(frame.height * frame.width) / _CELLS_A_SIDE + 0.4
        if self.options.min_size:
            scale = min(scale, self.options.min_size / 3)
        return max((step for step in _SCALES if step <= scale), default=1)

    def stages(self, frame: Array, step: Step) -> list[Launch]:
        job = self._job
        job.learned, job.seconds, job.hold = min(step.learned, 2**30), step.seconds, step.hold
        job.rate = -1.0 if step.rate is None else step.rate
        # No gap in the video absorbs an object by itself: what happened in it was not seen.
        job.ticks = C.ABSORB_TICKS * min(step.seconds / self.options.absorb_after, 0.5) * (step.rate != 0)
        stages = self.ingest.stages(frame, step.seconds) + (self._advance if step.learned else self._start)
        if self._picture and step.rate != 0:
            stages.append(self._picture.refresh(step.learned))
        return stages

    def background(self) -> np.ndarray:
        cells = np.clip(np.exp2(to_host(self.state["background"])) - C.BLACK, 0, 255)
        return self._picture.lit_as(cells) if self._picture else self.grid.to_pixels(cells)
