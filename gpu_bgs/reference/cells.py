"""From a frame to cells, and from marked cells to a mask and boxes."""

import cv2
import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job


def reduce(job: Job, *, scale: int, channels: int) -> None:
    steps = constants("reduce.cu").LEVEL_STEPS
    frame = job.frame[..., :channels]
    overhang = (job.height * scale - job.frame_height, job.width * scale - job.frame_width)
    if any(overhang):
        frame = np.pad(frame, [(0, overhang[0]), (0, overhang[1]), (0, 0)], mode="edge")
    columns = frame.reshape(job.height, scale, job.width, scale, channels).sum(1, dtype=np.float32)
    sums = sum(columns[:, :, i] for i in range(scale))
    levels = np.rint((sums - job.black * scale**2) * job.gain * steps) * np.float32(1 / (steps * scale**2))
    job.cells[:] = np.moveaxis(np.clip(levels, 0, 255), 2, 0) * job.watched


def enlarge(job: Job, *, scale: int) -> None:
    blend = np.pad(job.marked, 1, mode="reflect").astype(np.uint16)
    for size in (job.frame_width, job.frame_height):  # along x, then along y
        before, weight = np.divmod(2 * np.arange(size, dtype=np.uint16) + 1 + scale, 2 * scale)
        blend = blend.T[before] * (2 * scale - weight[:, None]) + blend.T[before + 1] * weight[:, None]
    job.mask[:] = (blend > 2 * scale**2) * (np.uint8(255) if job.watched is None else job.watched)


def find_boxes(job: Job) -> None:
    layout = constants("find_boxes.cu")
    _, labels, stats, _ = cv2.connectedComponentsWithStats(job.marked, connectivity=8)
    large = stats[:, cv2.CC_STAT_AREA] >= job.min_area
    large[0] = False
    if job.erase:
        job.marked[:] = large[labels]
    corners = np.hstack([stats[large, :2], stats[large, :2] + stats[large, 2:4] - 1])
    zones = 0 if job.zones is None else np.bitwise_or.reduce(job.zones[large[labels]])
    job.report[:3] = len(corners), zones, job.light_changed is not None and job.light_changed[0] != 0
    job.report[4:6] = np.minimum(corners[:, :2].min(0, initial=2**30), (job.width, job.height))
    job.report[6:8] = corners[:, 2:].max(0, initial=0)
    listed = corners[: layout.MAX_BOXES].ravel()
    job.report[layout.REPORT_HEAD :][: listed.size] = listed
