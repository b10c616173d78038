"""The labelling kernels, against OpenCV's."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_bgs import Options
from gpu_bgs.backends import get_backend
from gpu_bgs.detection.boxes import BoxFinder, report_length
from gpu_bgs.detection.grid import FrameFormat, Grid


def boxes_of(marked, name, min_area=0):
    """Return the boxes, and the cells that are left when smaller components are erased."""
    backend = get_backend(name)
    with backend.scope():
        grid = Grid(backend, FrameFormat(*marked.shape, 1, "uint8"), 1, Options())
        cells = backend.upload(marked.astype(np.uint8))
        finder = BoxFinder(grid, marked=cells, min_area=min_area, erase=True)
        report = backend.xp.empty(report_length(grid.slots), np.int32)
        backend.run([[finder.launch(report)]])
        return finder.read(backend.fetch(report)()), backend.fetch(cells)()


def check(marked, backend, min_area=0):
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marked.astype(np.uint8), connectivity=8)
    kept = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= min_area)
    blobs, cells = boxes_of(marked, backend, min_area)
    stats[:, 2:4] += stats[:, :2]
    assert sorted(blobs[:, :5].tolist()) == sorted(stats[kept].tolist())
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
