"""`method="paper"`: the published test against an averaged background."""

from functools import cache

import numpy as np

from gpu_bgs.backends import Backend, to_host
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.detection.base import Detector, Step
from gpu_bgs.detection.boxes import report_length
from gpu_bgs.detection.change import change_kernel
from gpu_bgs.detection.grid import FrameFormat
from gpu_bgs.options import Options, strictness_of
from gpu_bgs.reference import paper as reference
from gpu_bgs.regions.binarization import local_mask_plan

MEDIAN_MULTIPLE = 20.0
LEAST_SCORE_PER_PIXEL = 80.0

_CHOOSE_THRESHOLD = Kernel(reference.choose_threshold, "paper/choose_threshold.cu")
_MARK_CHANGES = Kernel(reference.mark_changes, "paper/mark_changes.cu", host_tile=(1024, 16))


@cache
def _average_background(channels: int) -> Kernel:
    defines: dict[str, int | str] = {"CHANNELS": channels}
    return Kernel(reference.average_background, "paper/average_background.cu", defines, host_tile=(1024, 16))


class PaperDetector(Detector):
    def __init__(self, backend: Backend, options: Options, frame: FrameFormat) -> None:
        super().__init__(backend, options, frame)
        grid, zeros = self.grid, backend.xp.zeros
        self.marked = zeros(grid.shape, np.uint8)
        self.state = {"background": zeros(grid.cells.shape, np.float32), "marked": self.marked}
        score = zeros(grid.shape, np.float32)

        kernel = change_kernel(options.window, frame.channels, "float", 1)
        test = Job(kernel, background=self.state["background"], frame=grid.cells, score=score, **grid.size)
        test.gain, test.phi = 1.0, options.phi
        self._test = Launch(kernel, test, grid.width, grid.height)

        self._job = Job(
            _MARK_CHANGES, cells=grid.cells, score=score, watched=grid.watched, **self.state, **grid.size
        )
        self.state |= self.ingest.state
        self._job.threshold = zeros(1, np.float32)
        if isinstance(options.threshold, float):
            self._job.least_threshold = options.threshold
        else:
            self._job.median_multiple = MEDIAN_MULTIPLE * options.strictness
            self._job.least_threshold = LEAST_SCORE_PER_PIXEL * options.window**2 * options.strictness
        if grid.sensitivity is not None:
            levels = to_host(grid.sensitivity) / np.float32(255)
            self._job.strictness = backend.upload(strictness_of(levels) / np.float32(options.strictness))

        self._decide = [Launch(_CHOOSE_THRESHOLD, self._job)]
        if options.threshold == "local":
            self._job.local = zeros(grid.shape, np.uint8)
            self._decide += local_mask_plan(backend, score, self._job.threshold, self._job.local)
        self._decide.append(Launch(_MARK_CHANGES, self._job, grid.width, grid.height))

        # One changed pixel fails every window that holds it, so a lone window's worth is no object.
        boxes = self.boxes.job
        boxes.min_area = grid.area_in_cells(options.min_size or (options.window + 1) * grid.scale)
        boxes.min_areas, boxes.erase = grid.min_area, options.finest_size is not None
        self._unread_report = zeros(report_length(0), np.int32)

    @property
    def settled_after(self) -> int:
        return self.options.init_frames

    def stages(self, frame: Array, step: Step) -> list[Launch]:
        grid, job = self.grid, self._job
        stages = self.ingest.stages(frame, step.seconds)
        if step.learned < self.options.init_frames:
            job.rate = 0.0 if step.rate == 0 and step.learned else 1 / (step.learned + 1)
            job.hold = None
        else:
            job.rate, job.hold = step.rate or 0.0, step.hold
            stages += self._test, *self._decide
        if job.rate or job.hold is not None:
            stages.append(Launch(_average_background(grid.frame.channels), job, grid.width, grid.height))
        return stages

    def into_mask(self, mask: Array) -> list[Launch]:
        # Finding the boxes is also what erases objects under `min_size`.
        erase = [self.boxes.launch(self._unread_report)] if self.boxes.job.erase else []
        return erase + super().into_mask(mask)

    def background(self) -> np.ndarray:
        return self.grid.to_pixels(to_host(self.state["background"]))
