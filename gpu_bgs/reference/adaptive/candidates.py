"""Which cells differ from the prediction, and whether light could explain them."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.shared import (
    C,
    dilated,
    gradient,
    grey,
    has,
    is_blind,
    node_quantile,
    pack_planes,
    per_node,
    sampled,
    share_in,
    unpack_variance,
)
from gpu_bgs.reference.change_test import fit_windows


def _smoothed(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (3, 3), 0)  # 1 2 1


def compare(job: Job, *, channels: int) -> None:
    frame, model = grey(job.cells), grey(job.expected)
    noise, luma = unpack_variance(job.noise) * job.gains, (frame - model) * job.watched
    smoothing = noise[0] ** 2 / (noise[0] ** 2 + C.SMOOTH_NOISE**2)
    job.squares[0] = (luma + smoothing * (_smoothed(luma) - luma)) ** 2
    slack = C.EDGE_SLACK * (gradient(model) ** 2).sum(0)
    job.limits[0] = job.strictness * (
        C.LUMA_K * noise[0] + slack + (C.LUMA_FLOOR + C.LUMA_SLOPE * model) ** 2
    )
    if channels > 1:
        blue, green, red = (job.cells - (frame + C.BLACK) / (model + C.BLACK) * job.expected) * job.watched
        job.squares[1] = _smoothed(red - blue) ** 2 / 2 + _smoothed(2 * green - blue - red) ** 2 / 6
        job.limits[1] = job.strictness * (
            C.CHROMA_K * noise[1] + (C.CHROMA_FLOOR + C.CHROMA_SLOPE * model) ** 2
        )


def gauge_misfit(job: Job) -> None:
    scene, squares = job.scene, sampled(job.squares)
    weight = sampled(job.watched) * np.where(has(sampled(job.history), C.GUARDED), C.MISFIT_OBJECT, 1)
    upset, count = scene[C.UPSET] != 0, per_node(weight)
    noise = unpack_variance(sampled(job.noise[0])) * sampled(job.gains)
    sensor_noise = np.where(weight > 0, noise, np.inf).min((1, 2), keepdims=True)
    limits = sampled(job.limits) + C.MISFIT_NOISE * job.strictness * sensor_noise
    distances = per_node(weight * np.sqrt((squares / limits).sum(0))) / (count + C.TINY)
    level = node_quantile(distances**2, count * (1 if upset else job.trust), C.MISFIT_QUANTILE)

    misfit = np.clip(level * job.strictness / C.MISFIT_LEVEL, 1, C.MISFIT_CAP)
    moved, usual, judged = scene[C.LIGHT_MOVED], scene[C.USUAL_MOVE], job.learned > 1
    shock = (
        (judged and misfit > C.MISFIT_SHOCK * scene[C.MISFIT])
        or moved > C.SHOCK_MOVE + C.SHOCK_USUALS * usual
        or (upset and scene[C.UNSETTLED] == 0)
    )
    disturbed = (
        shock
        or upset
        or (judged and misfit > C.MISFIT_SHOCK)
        or (job.light_changed[0] and usual < C.FLICKER_MOVE)
    )
    scene[C.MISFIT], scene[C.SHOCK] = misfit, shock
    scene[C.UNSETTLED] = C.UNSETTLED_SECONDS if disturbed else max(scene[C.UNSETTLED] - job.seconds, 0)
    scene[C.USUAL_MOVE] += share_in(job.seconds, C.FLICKER_SECONDS) * (
        min(moved, C.FLICKER_MOST + 2 * usual) - usual
    )
    scene[[C.TICKS, C.TICK_CARRY]] = divmod(scene[C.TICK_CARRY] + np.float32(job.ticks), 1)


def _scores(xs: np.ndarray, ys: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The paper's score per cell of each 3x3 window, where it is wanted."""
    x, y = (
        sliding_window_view(np.pad(each, 1, mode="reflect"), (3, 3))[where].reshape(-1, 9)
        for each in (xs, ys)
    )
    scores = np.zeros_like(xs)
    scores[where] = fit_windows(x, y, C.PHI)[-1] / 9
    return scores


def classify(job: Job, *, channels: int) -> None:
    scene, misfit = job.scene, job.scene[C.MISFIT]
    distances = (job.squares / job.limits).sum(0) * job.watched / misfit
    distances[job.marked != 0] /= C.HYSTERESIS
    xs = grey(job.expected) + C.BLACK
    ys = np.where(job.watched, grey(job.cells) + C.BLACK, xs)
    changed = (distances > np.maximum(1, C.FLOATING * dilated(distances, 1))) & ~is_blind(job, ys - C.BLACK)

    scores = _scores(xs, ys, dilated(changed, 1))
    limits, squared, gain = job.limits * misfit, (ys - xs) ** 2, ys / xs
    widen = C.SHADE_WIDEN if misfit > C.MISFIT_SHOCK else 1
    light = (gain * widen > C.SHADE_LOW) & (gain < C.SHADE_HIGH * widen)
    light &= -dilated(-scores, 1) < C.SHADE_SCORE * limits[0] + C.SHADE_RELATIVE * squared
    if channels > 1:
        light &= job.squares[1] < C.SHADE_CHROMA * limits[1] + C.SHADE_TINT * widen**2 * squared

    model_slope = gradient(xs)
    texture, missing = (model_slope**2).sum(0), ((gradient(ys) - gain * model_slope) ** 2).sum(0)
    textured = np.minimum(gain, 1) ** 2 * texture > C.KEPT_TEXTURE * limits[0]
    kept = missing < C.KEPT_MATCH * gain**2 * texture
    steps = grey(np.maximum(np.abs(job.cells - job.recent) - scene[C.LIGHT_MOVED] * ys, 0) ** 2)
    evidence = {
        C.SOLID: ~light,
        C.SHADE: light,
        C.FAR: distances > C.FAR_LIMITS,
        C.FAILS: scores > C.FAIL_SCORE * limits[0],
        C.KNOWN: has(job.history, C.NEAR_PROVEN if scene[C.SHOCK] else C.PROVEN),
        C.MOVED: (scene[C.SHOCK] == 0) & (steps > C.MOVED_STEP * limits[0] + C.MOVED_RELATIVE * squared),
        C.KEPT: textured & kept,
        C.LOST: textured & ~kept,
    }
    pack_planes(job.evidence, {plane: cells & changed for plane, cells in evidence.items()})
