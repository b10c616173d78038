"""Runs `mog2.cu` on a compiled backend, batched as the detector is."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from gpu_bgs.backends import to_host
from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job, Kernel, Launch

SOURCE = str(Path(__file__).with_suffix(".cu"))
HISTORY = 500


def mog2(job):
    raise NotImplementedError("The reference is OpenCV's MOG2.")


@cache
def kernel(channels):
    return Kernel(mog2, SOURCE, {"CHANNELS": channels}, gpu_tile=(128, 2))


class Mixtures:
    """MOG2 for several cameras with frames of one shape."""

    def __init__(self, backend, cameras, shape):
        self.backend, self.size, self.frames_seen = backend, shape[:2], 0
        self.kernel = kernel(channels := 3 if len(shape) == 3 else 1)
        modes = constants(SOURCE).MODES
        planes = {"weights": modes, "variances": modes, "means": modes * channels}
        self.jobs = [Job(self.kernel, width=shape[1], height=shape[0]) for _ in range(cameras)]
        for job in self.jobs:
            job.live = backend.xp.zeros(self.size, np.uint8)
            for name, count in planes.items():
                setattr(job, name, backend.xp.empty((count, *self.size), np.float32))

    def apply(self, frames):
        """Frames and masks are in the backend's memory."""
        self.frames_seen += 1
        with self.backend.scope(frames):
            for job, frame in zip(self.jobs, frames, strict=True):
                job.frame, job.mask = frame, self.backend.xp.empty(self.size, np.uint8)
                job.rate = 1 / min(2 * self.frames_seen, HISTORY)
            self.backend.run([[Launch(self.kernel, job, job.width, job.height)] for job in self.jobs])
        return [job.mask for job in self.jobs]


def agreement(backend, frames):
    """Return the share of pixels equal to OpenCV's masks, and the overlap of the two foregrounds."""
    ours, theirs = (
        Mixtures(backend, 1, frames[0].shape),
        cv2.createBackgroundSubtractorMOG2(detectShadows=False),
    )
    found = np.array([to_host(ours.apply([backend.xp.asarray(frame)])[0]) for frame in frames])
    expected = np.array([theirs.apply(frame) for frame in frames])
    found, expected = found[1:] > 0, expected[1:] > 0  # a first mask means nothing
    return (found == expected).mean(), (found & expected).sum() / (found | expected).sum()
