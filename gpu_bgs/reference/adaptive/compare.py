"""The aligned frame's difference from the background in the present light."""

import math

import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.model import C, colour_of, interpolation, moved, toe


def _aligned(job: Job) -> tuple[np.ndarray, np.ndarray]:
    """The frame's levels at the model's places, and where it has any."""
    shift = job.scene[[C.SHIFT_X, C.SHIFT_Y]]
    dx, dy = map(math.floor, shift)
    across, down = shift - np.array([dx, dy], np.float32)
    levels, shown = job.cells, job.visible
    if across:
        levels = levels[..., :-1] + across * np.diff(levels)
        shown = shown[:, :-1] & shown[:, 1:]
    if down:
        levels = levels[:, :-1] + down * np.diff(levels, axis=1)
        shown = shown[:-1] & shown[1:]
    shape = job.height, job.width
    return moved(levels * shown, dx, dy, shape), moved(shown, dx, dy, shape) != 0


def compare(job: Job) -> None:
    scene, known = job.scene, job.noise[0] > 0
    levels, seen = _aligned(job)
    frame = np.log2(levels + C.BLACK)
    if scene[C.BLANK]:
        luma = colour_of(frame)[0]
        seen &= (luma >= C.TOO_DARK) & (luma <= C.TOO_BRIGHT)

    model = np.where(known, job.background, frame)
    light = interpolation(job.height, job.rows, C.NODES_Y) @ job.wide_field
    light += scene[C.CURVE_1] * (model - C.MIDDLE) + scene[C.CURVE_2] * toe(model - C.MIDDLE)
    lit = np.where(known, np.clip(model + light + job.row_light[:, None], C.LOG_BLACK, C.LOG_WHITE), frame)
    anchored = model + np.where(known, scene[C.ANCHOR], seen * (scene[C.ANCHOR] - 1)) * light
    job.background[:] = np.clip(anchored, C.LOG_BLACK - 1, C.LOG_WHITE + 2)
    job.errors[:] = C.STEPS * (frame - lit) * seen
    job.expected[:], job.seen[:] = colour_of(lit)[0], seen

    luma, warmth, green = colour_of(job.errors)
    squares = np.stack([luma**2, warmth**2 + green**2])[: len(job.noise)]
    distance = (squares / (job.noise + job.strictness * C.NOISE_FLOOR**2)).max(0)
    excess = np.maximum(distance - 4, 0) + np.float32(C.WAKE_EXCESS) * (job.belief > 127)
    sums = excess.reshape(-1, C.QUARTER, job.width).sum(1).reshape(len(job.restless), -1, C.QUARTER).sum(2)
    job.restless[:] = sums >= C.WAKE_EXCESS
