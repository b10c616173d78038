"""The connected components of the marked cells. Only their boxes, areas and zones reach the host."""

import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch
from gpu_bgs.detection.grid import WORD_TILES, Grid
from gpu_bgs.reference import cells as reference

LEAST_CAPACITY = 128
"""Components that a report has room for. A camera that needs more is asked again, and given more."""

_FIND_BOXES = Kernel(
    reference.find_boxes,
    "find_boxes.cu",
    gpu_tile=WORD_TILES["gpu_tile"],
    host_tile=WORD_TILES["host_tile"],
    passes=("start_boxes", "join_boxes", "measure_boxes", "report_boxes"),
    scratch=("words", "parents", "tallies", "report"),  # components are listed in any order
)
_HEAD, _TALLY = constants("find_boxes.cu").REPORT_HEAD, constants("find_boxes.cu").BOX_TALLY
_BLOB_COLUMNS = np.array([0, 1, 3, 4, 5, 6])  # a Tally without its min_area


def report_length(capacity: int) -> int:
    return _HEAD + _TALLY * capacity


def capacity_of(report: Array) -> int:
    return (report.shape[0] - _HEAD) // _TALLY


class BoxFinder:
    """`inputs` are fields of the kernel's job: `marked`, and any of the optional ones."""

    def __init__(self, grid: Grid, **inputs: Array) -> None:
        tallies = grid.backend.xp.empty((grid.slots, _TALLY), np.int32)
        scratch = {"words": grid.words, "parents": grid.parents, "tallies": tallies}
        self.job = Job(_FIND_BOXES, zones=grid.zone_bits, **inputs, **scratch, **grid.size)
        self._launch = Launch(_FIND_BOXES, self.job, grid.words_in_row, grid.height)
        scale, frame = grid.scale, grid.frame
        self._to_pixels = np.array([scale] * 4 + [scale**2, 1], np.int32)
        self._limits = np.array([frame.width, frame.height] * 2 + [2**31 - 1] * 2, np.int32)

    def launch(self, report: Array, kept: Array | None = None) -> Launch:
        job = self.job
        job.report, job.capacity, job.kept = report, capacity_of(report), kept
        return self._launch

    def read(self, report: np.ndarray) -> np.ndarray:
        """Return a row for each component, from the top down: left, top, right, bottom, area and zones.

        They are in source pixels. The report must have had room for all of them.
        """
        tallies = report[_HEAD : report_length(report.item(0))].reshape(-1, _TALLY)
        blobs = tallies.take(_BLOB_COLUMNS, axis=1)
        if len(blobs) > 1:
            blobs = blobs.take(np.lexsort((blobs[:, 3], blobs[:, 2], blobs[:, 0], blobs[:, 1])), axis=0)
        return np.minimum(blobs * self._to_pixels, self._limits) if len(blobs) else blobs
