"""The network's last layer, and each cell's belief that it shows an object."""

import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.model import C, padded
from gpu_bgs.reference.adaptive.network import awake_in, convolve, doubled, load, rectified


def decide(job: Job) -> None:
    squares = convolve(job.weights, load(job.awake, job.input, job.coarser), 3)
    awake = awake_in(job.awake, job.verdict)
    details = rectified(
        np.where(awake, np.moveaxis(job.details, 0, 2), 0) + doubled(squares[..., : C.DETAILS])
    )
    odds = convolve(job.detail_weights, details, 1)[..., 0]
    for place in range(4):
        odds[place // 2 :: 2, place % 2 :: 2] += squares[..., C.DETAILS + place]
    sensitivity = job.sensitivity if job.sensitivities is None else padded(job, job.sensitivities) / 255
    odds += C.SENSITIVITY_ODDS * (sensitivity - 0.5)
    still_there = job.signs & (C.DIFFERS | C.STEADY) == C.DIFFERS | C.STEADY
    odds += np.float32(C.LOYALTY) * ((job.credit == C.OUTLINED) & (job.belief > 127) & still_there)
    job.verdict[:] = (255 / (1 + np.exp2(-np.clip(odds, -20, 20))) + 0.5) * awake[..., 0]
