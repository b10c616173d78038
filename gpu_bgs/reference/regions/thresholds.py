"""From fragments to a floating threshold, and from that to labels.

A surface is an array whose first axis has the fields of `kernels/regions/fragments.cuh`.
"""

import cv2
import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.regions.fragments import level_fragments
from gpu_bgs.reference.regions.selection import window_cells
from gpu_bgs.reference.regions.strips import mirrored_strips, moved, row_strips

_C = constants("regions/merge_fragments.cu")
_LABEL = constants("regions/label_objects.cu")
_SPACINGS = (1, 1, 2, 3)


def _interpolated(surface: np.ndarray, places: np.ndarray, axis: int) -> np.ndarray:
    """Linear between nodes along one axis, with each node's plane evaluated at the place itself."""
    last, slope = surface.shape[axis] - 1, _C.SLOPE_Y if axis == 1 else _C.SLOPE_X
    inner = np.clip(places, 0, last)
    before, shape = inner.astype(int), (-1, 1) if axis == 1 else (-1,)
    parts = []
    for nodes, share in ((before, 1 - inner % 1), (np.minimum(before + 1, last), inner % 1)):
        part = surface.take(nodes, axis) * share.astype(np.float32).reshape(shape)
        part[_C.GROUND] += (places - nodes).astype(np.float32).reshape(shape) * part[slope]
        parts.append(part)
    return parts[0] + parts[1]


def _surface_at(surface: np.ndarray, rows: slice, width: int, shift: float) -> np.ndarray:
    """On a grid twice as fine, whose position i lies at i / 2 - shift among the nodes."""
    strip = _interpolated(surface, np.arange(rows.start, rows.stop) / 2 - shift, 1)
    return _interpolated(strip, np.arange(width) / 2 - shift, 2)


def _threshold_and_contrast(surface: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ground, contrast = surface[[_C.GROUND, _C.CONTRAST]] / np.maximum(surface[_C.WEIGHT], 1e-30)
    return ground + contrast / 2, contrast


def merge_fragments(job: Job) -> None:
    for rows in row_strips(job.rows, job.columns):
        nearby = level_fragments(job)[:, max(rows.start - 1, 0) : rows.stop + 1]
        nearby = np.pad(nearby, ((0, 0), (int(rows.start == 0), int(rows.stop == job.rows)), (1, 1)))
        h = nearby[_C.CONTRAST]
        counts = h > job.limit
        weight = counts * h**4
        votes = np.stack([*(weight * nearby[: _C.WEIGHT]), weight, counts])

        surface = job.surface[:, rows]
        surface[:] = 0
        for dy, dx in window_cells(1):
            neighbour = moved(votes, 1, dy, dx)
            surface += neighbour
            surface[_C.GROUND] -= dx * neighbour[_C.SLOPE_X] + dy * neighbour[_C.SLOPE_Y]
        if job.coarser is not None:
            inherited = _surface_at(job.coarser, rows, job.columns, _C.NODE_SHIFT)
            inherited[[_C.SLOPE_X, _C.SLOPE_Y]] /= 2
            (threshold, h), (other_threshold, other_h) = map(_threshold_and_contrast, (surface, inherited))
            apart = (surface[_C.VOTES] > 1) & (h < _C.FAINT * other_h) & (threshold < other_threshold)
            surface += inherited * ~apart


def label_objects(job: Job) -> None:
    kernels = [np.ones(1)]
    for spacing in _SPACINGS:
        taps = np.zeros(2 * spacing + 1)
        taps[::spacing] = 0.25, 0.5, 0.25
        kernels.append(np.convolve(kernels[-1], taps))
    for rows, padded in mirrored_strips(job.plane, _LABEL.HALO):
        surface = _surface_at(job.surface, rows, job.width, _C.WINDOW // 2 / 2)
        threshold, h = _threshold_and_contrast(surface)
        undecided, labels = surface[_C.VOTES] > 1, np.zeros(h.shape, bool)
        for kernel in kernels:
            levels = moved(cv2.sepFilter2D(padded, -1, kernel, kernel), _LABEL.HALO)
            s = float(job.noise[_C.SIGMA] * np.square(kernel).sum())
            now = undecided & (h >= s * (_LABEL.LEAST_SNR if kernel is kernels[-1] else _LABEL.WANTED_SNR))
            labels |= now & ((levels - threshold) * h > s**2 * job.log_prior_ratio)
            undecided &= ~now
        job.labels[rows] = 255 * labels
