"""`method="adaptive"`: relight the background, let a small network judge what differs, confirm, and learn."""

import math

import numpy as np

from gpu_bgs.backends import Backend, to_host
from gpu_bgs.backends.launch import Array, Launch
from gpu_bgs.detection.base import Detector, Step
from gpu_bgs.detection.cell_model import CellModel
from gpu_bgs.detection.grid import FrameFormat
from gpu_bgs.detection.judge import shipped_weights
from gpu_bgs.detection.picture import Picture
from gpu_bgs.options import Options, strictness_of
from gpu_bgs.reference.adaptive.model import C

# The network was trained on pictures of about this many cells a side. Few scales mean few compiled kernels.
_CELLS_A_SIDE = 300
_SCALES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)


class AdaptiveDetector(Detector):
    # An object at a zone's edge, or the ghost of one that filled the zone, is known by what is around it.
    sees_beyond_zones = True

    def __init__(self, backend: Backend, options: Options, frame: FrameFormat) -> None:
        super().__init__(backend, options, frame)
        grid = self.grid
        keenest = max([options.sensitivity, *options.zone_settings("sensitivity").values()])
        # Large cells average the noise away, so fewer of them are proof enough.
        least_area = max(16 // (grid.scale + 1), 2)
        self._model = model = CellModel(
            backend,
            shipped_weights(backend),
            grid.cells,
            visible=grid.visible,
            watched=grid.watched,
            sensitivity=options.sensitivity,
            sensitivities=grid.sensitivity,
            strictness=strictness_of(keenest),
            min_area=grid.area_in_cells(options.min_size) if options.min_size else least_area,
            min_areas=grid.min_area,
            absorb_after=options.absorb_after,
        )
        self.state = model.state | self.ingest.state
        self.marked, self.confidence = model.state["marked"], model.state["confidence"]
        self.light_changed = model.passing["light_changed"]
        self._picture = Picture(self.ingest, self.confidence) if grid.scale > 1 else None
        if self._picture:
            self.state["picture"] = self._picture.levels

    def natural_scale(self, frame: FrameFormat) -> int:
        scale = math.sqrt(frame.height * frame.width) / _CELLS_A_SIDE + 0.4
        scale = min(scale, max(0.75 * scale, 6))  # beyond 1440p, the pixels are there to show far things
        if self.options.finest_size:
            scale = min(scale, self.options.finest_size / 3)
        return max((step for step in _SCALES if step <= scale), default=1)

    def stages(self, frame: Array, step: Step) -> list[Launch]:
        stages = self.ingest.stages(frame, step.seconds) + self._model.stages(*step)
        if self._picture and step.rate != 0:
            stages.append(self._picture.refresh(step.learned))
        return stages

    def restore(self, state: dict[str, Array]) -> None:
        super().restore(state)
        # What is excluded now will be out of date when it is seen again. A noise of 0 marks it as unknown.
        self.state["noise"][:, : self.grid.height, : self.grid.width] *= self.grid.visible

    def background(self) -> np.ndarray:
        grid = self.grid
        log_levels = to_host(self.state["background"])[:, : grid.height, : grid.width]
        cells = np.clip(np.exp2(log_levels) - C.BLACK, 0, 255) * to_host(grid.watched)
        return self._picture.lit_as(cells) if self._picture else grid.to_pixels(cells)
