"""The cells that one frame must not teach the model, and those that it must."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.backends.launch import Array
from gpu_bgs.detection.base import DISMISS, KEEP
from gpu_bgs.detection.grid import Grid
from gpu_bgs.detection.objects.tracker import ObjectTracker
from gpu_bgs.errors import InputError


def held_cells(grid: Grid, hold: Any, tracker: ObjectTracker) -> Array | None:
    """Return `Step.hold` for the caller's mask or boxes, and for the objects that are kept or dismissed."""
    backend, kept, from_mask = grid.backend, tracker.kept_boxes(), None
    if tuple(getattr(hold, "shape", ())) == grid.frame[:2]:
        from_mask = backend.upload(grid.any_in_cell(backend.view(hold) != 0).view(np.uint8))
    elif hold is not None:
        kept += _checked_boxes(hold, grid)
    if not (kept or tracker.to_learn):
        return from_mask
    cells = np.zeros(grid.shape, np.uint8)
    if tracker.to_learn:
        _fill(cells, tracker.to_learn, DISMISS, grid.scale)
        # Something else may have come in front of a dismissed object.
        _fill(
            cells,
            [thing.box for thing in tracker.in_view if thing.box not in tracker.to_learn],
            0,
            grid.scale,
        )
    _fill(cells, kept, KEEP, grid.scale)
    held = backend.upload(cells)
    return held if from_mask is None else backend.xp.where(from_mask, from_mask, held)


def _checked_boxes(hold: Any, grid: Grid) -> list[Any]:
    try:
        boxes = to_host(hold).astype(float)
    except (TypeError, ValueError):
        boxes = np.array(math.nan)
    if boxes.shape != (0,) and boxes.shape[1:] != (4,):
        came = f"shape {boxes.shape}" if boxes.ndim else type(hold).__name__
        raise InputError(
            f"Expected hold as a mask of shape {grid.frame[:2]}, or as N x 4 boxes (x, y, width, height), "
            f"got {came}."
        )
    boxes = boxes.reshape(-1, 4)
    if len(bad := boxes[~(np.abs(boxes) < 2**31).all(axis=1) | (boxes[:, 2:] < 0).any(axis=1)]):
        raise InputError(
            f"Expected each box of hold as x, y, width and height in pixels, got {bad[0].tolist()}."
        )
    return boxes.tolist()


def _fill(cells: np.ndarray, boxes: Iterable[Any], value: int, scale: int) -> None:
    """Set the cells that any part of a box lies in."""

    def span(start: float, length: float) -> slice:
        return slice(max(int(start // scale), 0), max(math.ceil((start + length) / scale), 0))

    for x, y, width, height in boxes:
        if width and height:
            cells[span(y, height), span(x, width)] = value
