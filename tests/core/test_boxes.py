"""The labelling kernels, against OpenCV's."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_bgs import Options
from gpu_bgs.backends import get_backend
from gpu_bgs.backends.images import Levels
from gpu_bgs.detection.grid import FrameFormat, Grid, report_length


def boxes_of(marked, name, min_area=0):
    """Return the boxes, and the cells that are left when smaller components are erased."""
    backend = get_backend(name)
    with backend.scope():
        grid = Grid(backend, FrameFormat(*marked.shape, 1, "uint8"), 1, Levels(0, 1), Options())
        grid.boxes_job.min_area, grid.boxes_job.erase = min_area, True
        cells, report = backend.upload(marked.astype(np.uint8)), backend.xp.empty(report_length(), np.int32)
        backend.run([[grid.find_boxes(cells, report)]])
        return sorted(grid.read_report(backend.fetch(report)()).boxes.tolist()), backend.fetch(cells)()


def check(marked, backend, min_area=0):
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marked.astype(np.uint8), connectivity=8)
    kept = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= min_area)
    boxes, cells = boxes_of(marked, backend, min_area)
    assert boxes == sorted(stats[kept, :4].tolist())
    np.testing.assert_array_equal(cells, np.isin(labels, kept))


@settings(max_examples=200)
@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 100)),
    density=st.floats(0, 1),
    min_area=st.integers(0, 12),
    seed=st.integers(0, 2**16),
)
def test_random_cells(backend, shape, density, min_area, seed):
    check(np.random.default_rng(seed).random(shape) < density, backend, min_area)


def snake(height, width):
    cells = np.zeros((height, width), bool)
    cells[:, ::2] = cells[0, 1::4] = cells[-1, 3::4] = True
    return cells


@pytest.mark.parametrize(
    "marked",
    [
        snake(150, 2100),
        snake(300, 200).T,
        np.eye(200),
        np.eye(200)[::-1],
        np.indices((130, 200)).sum(0) % 2,
        np.ones((70, 64)),
        np.random.default_rng(0).random((700, 2100)) < 0.7,
    ],
    ids=["snake", "lying snake", "diagonal", "other diagonal", "chessboard", "full", "large"],
)
def test_components_that_cross_many_blocks(backend, marked):
    check(np.ascontiguousarray(marked), backend)


def test_too_many_boxes_become_one_around_them_all(backend):
    marked = np.zeros((100, 100), bool)
    marked[5:90:2, 10:95:2] = True
    assert boxes_of(marked, backend)[0] == [[10, 5, 85, 85]]
