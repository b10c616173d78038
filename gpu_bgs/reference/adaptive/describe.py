"""Each cell's features, and the network's first three layers."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.model import C, colour_of, floored
from gpu_bgs.reference.adaptive.network import awake_in, convolve, rectified, store
from gpu_bgs.reference.change_test import fit_windows


def _soft(value: np.ndarray) -> np.ndarray:
    return 2 * value / (1 + np.abs(value))


def _surprise(squared: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return 0.35 * np.log2(1 + squared / variance)


def _windows(plane: np.ndarray, cells: np.ndarray, reach: int = 1) -> np.ndarray:
    """For each of the chosen cells, the nine values around it that lie `reach` apart."""
    squares = sliding_window_view(np.pad(plane, reach, mode="edge"), (2 * reach + 1,) * 2)
    return squares[..., ::reach, ::reach][cells].reshape(-1, 9)


def _features(job: Job, cells: np.ndarray) -> np.ndarray:
    """FEATURES x the chosen cells, in the kernel's order."""
    luma, warmth, green = colour_of(job.errors[:, cells])
    _, model_warmth, model_green = colour_of(job.background[:, cells])
    noise, habits, credit = floored(job.noise[:, cells]), job.habits[:, cells], job.credit[cells]
    sigma = np.sqrt(noise[0])

    models = _windows(job.expected, cells)
    frames = _windows(job.expected + colour_of(job.errors)[0] / C.STEPS, cells)
    model, frame = models[:, 4], frames[:, 4]
    nearby = np.hstack([models, _windows(job.expected, cells, 2)])
    u, v = (levels - levels.mean(1, keepdims=True) for levels in (models, frames))
    model_texture, frame_texture = (
        np.vecdot(each, each) / 9 + (C.NOISE_FLOOR / C.STEPS) ** 2 for each in (u, v)
    )
    score = fit_windows(np.exp2(models), np.exp2(frames), C.PHI)[3]
    level_noise = noise[0] * (np.exp2(model) * (0.693147 / C.STEPS)) ** 2

    features = [
        0.7 * (frame - C.MIDDLE),
        0.7 * (model - C.MIDDLE),
        _soft(3 * (np.abs(model_warmth + warmth / C.STEPS) + np.abs(model_green + green / C.STEPS))),
        _soft(3 * (np.abs(model_warmth) + np.abs(model_green))),
        _soft(luma * (2 / C.STEPS)),
        _soft(warmth * (10 / C.STEPS)),
        _soft(green * (16 / C.STEPS)),
        _soft(0.25 * luma / sigma),
        _surprise(luma**2, noise[0]),
        _surprise(warmth**2 + green**2, noise[-1]),
        0.3 * np.log2(noise[0]) - 1.2,
        _soft(habits[C.LAST] * (3 / C.STEPS)),
        _soft(0.15 * np.abs(luma - habits[C.LAST]) / sigma),
        _soft(habits[C.RECENT_STEP] * (10 / C.STEPS)),
        _soft(habits[C.USUAL_STEP] * (15 / C.STEPS)),
        _surprise((luma - habits[C.USUAL_MEAN]) ** 2, floored(habits[C.USUAL_SPREAD])),
        _soft(8 * np.abs(frame - np.clip(frame, nearby.min(1), nearby.max(1)))),
        np.vecdot(u, v) / 9 / np.sqrt(model_texture * frame_texture),
        0.35 * np.log2(frame_texture / model_texture),
        0.2 * np.log2(model_texture) + 1.5,
        _surprise(np.minimum(score, 9000 * level_noise), 9 * level_noise),
        job.belief[cells] / 255,
        habits[C.USUAL_BELIEF],
        np.where(credit >= C.ABSORBED, 1, credit / 255),
        job.scene[C.SHOCK],
        _soft(10 * job.scene[C.MISFIT]),
        2 / (1 + job.learned / 15),
        0.35 * np.log2(15 * np.clip(job.seconds, 0.01, 2)),
    ]
    return np.array(np.broadcast_arrays(*features), np.float32)


def _note_signs(job: Job, cells: np.ndarray, features: np.ndarray) -> None:
    now, before = np.sqrt(sum(part**2 for part in colour_of(job.errors))), job.stirred_at
    unrest = job.habits[[C.RECENT_STEP, C.USUAL_STEP]].max(0)
    stirred = (now - 2 * before) / np.sqrt(floored(2 * unrest**2)) > C.STIR_SIGMAS
    differs, sharpening = (
        features[..., C.DIFFERENCE + 4 : C.DIFFERENCE + 6].max(2) > 0.8,
        features[..., C.TEXTURES + 2],
    )
    edges = C.EDGE_IN_MODEL * (sharpening < -0.35) + C.EDGE_IN_FRAME * (sharpening > 0.35)
    step = np.abs(colour_of(job.errors)[0] - job.habits[C.LAST])
    steady = step / np.sqrt(floored(job.noise[0])) < C.STIR_SIGMAS
    glaring = job.expected + colour_of(job.errors)[0] / C.STEPS > C.TOO_BRIGHT
    job.signs[cells] = (
        C.STEADY * steady + C.GLARING * glaring + C.STIRRED * stirred + C.DIFFERS * differs + edges
    )[cells]
    np.copyto(job.stirred_at, now, where=cells & (stirred | (2 * now < before)))


def describe(job: Job) -> None:
    job.awake[:] = cv2.dilate(job.restless, np.ones((4, 4), np.uint8), anchor=(1, 1))[::2, ::2]
    job.signs[:] = 0
    if not job.awake.any():
        return
    cells = awake_in(job.awake, job.expected)[..., 0]
    features = np.zeros((job.height, job.width, C.FEATURES), np.float32)
    features[cells] = _features(job, cells).T
    _note_signs(job, cells, features)
    if job.features is not None:
        store(job.awake, np.moveaxis(job.features, 0, 2), features)

    first, second, third = np.split(job.weights, np.cumsum([C.FEATURES + 1, 4 * C.NARROW + 1]) * C.NARROW)
    full = convolve(first.reshape(-1, C.NARROW), features, 1)
    half = rectified(convolve(second.reshape(-1, C.NARROW), rectified(full), 2))
    store(job.awake, np.moveaxis(job.details, 0, 2), full[..., : C.DETAILS])
    store(job.awake, job.halved, half)
    store(job.awake, job.quartered, convolve(third.reshape(-1, C.WIDE), half, 2))
