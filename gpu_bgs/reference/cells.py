"""From marked cells to a mask and boxes."""

import cv2
import numpy as np

from gpu_bgs.backends.launch import Job


def _blend(job: Job, cells: np.ndarray, scale: int) -> np.ndarray:
    """Return the bilinear blend of the four cells nearest to each pixel, times (2 * scale) ** 2."""
    blend = np.pad(cells, 1, mode="reflect")
    for size in (job.frame_width, job.frame_height):  # along x, then along y
        before, weight = np.divmod(2 * np.arange(size, dtype=np.uint16) + 1 + scale, 2 * scale)
        blend = blend.T[before] * (2 * scale - weight[:, None]) + blend.T[before + 1] * weight[:, None]
    return blend


def enlarge(job: Job, *, scale: int) -> None:
    marked = _blend(job, job.marked.astype(np.uint16), scale) > 2 * scale**2
    job.mask[:] = marked * (np.uint8(255) if job.watched is None else job.watched)


def spread_confidence(job: Job) -> None:
    blend = _blend(job, job.cells.astype(np.float32), job.scale) / np.float32(4 * job.scale**2 * job.certain)
    job.confidence[:] = blend if job.watched is None else blend * (job.watched > 0)


def find_boxes(job: Job) -> None:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(job.marked, connectivity=8)
    min_areas, zones = np.full(count, job.min_area), np.zeros(count, np.int32)
    if job.min_areas is not None:
        marked, min_areas = labels > 0, np.full(count, 2**31 - 1)
        np.minimum.at(min_areas, labels[marked], np.where(job.min_areas, job.min_areas, job.min_area)[marked])
    if job.zones is not None:
        np.bitwise_or.at(zones, labels[labels > 0], job.zones[labels > 0])
    corners, sizes, areas = stats[:, :2], stats[:, 2:4], stats[:, cv2.CC_STAT_AREA]
    large = areas >= min_areas
    large[0] = False
    if job.erase:
        job.marked[:] = large[labels]
    if job.kept is not None:
        job.kept[:] = job.marked if job.confidence is None else (job.marked, job.confidence)
    tallies = np.column_stack([corners, min_areas, corners + sizes, areas, zones])[large]
    head = [len(tallies), job.light_changed is not None and job.light_changed[0] != 0]
    report = np.concatenate([head, tallies[: job.capacity].ravel()])
    job.report[: len(report)] = report
