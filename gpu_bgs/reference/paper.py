"""The stages of `method="paper"` around the change test."""

from typing import Any

import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job


def choose_threshold(job: Job) -> None:
    c = constants("paper/choose_threshold.cu")
    odd = 2 * np.arange(c.SCORE_SAMPLES) + 1
    samples = np.ix_(odd * job.height // (2 * c.SCORE_SAMPLES), odd * job.width // (2 * c.SCORE_SAMPLES))
    scores = job.score[samples][job.watched[samples] > 0]
    bins = np.clip((scores.view(np.int32) >> c.SCORE_SHIFT) - c.SCORE_FIRST, 0, c.SCORE_BINS - 1)
    middle = np.argmax(2 * np.bincount(bins, minlength=1).cumsum() >= len(bins))
    median = np.int32((c.SCORE_FIRST + middle) << c.SCORE_SHIFT).view(np.float32)
    job.threshold[0] = max(job.median_multiple * median, job.least_threshold)


def mark_changes(job: Job) -> None:
    threshold = job.threshold[0] * (1 if job.strictness is None else job.strictness)
    job.marked[:] = (job.score > threshold if job.local is None else job.local != 0) & job.watched


def average_background(job: Job) -> None:
    rate: Any = np.float32(job.rate)
    if job.hold is not None:
        dismissed = job.hold == constants("paper/job.cuh").DISMISS
        rate = np.where(job.hold, dismissed, rate)
        job.marked[dismissed] = 0
    job.background[:] = (1 - rate) * job.background + rate * job.cells
