"""Following the range of frames that state none. `follow_range.cu` gives the reasons."""

from typing import NamedTuple

import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job

C = constants("follow_range.cu")


class Fit(NamedTuple):
    mode: int
    low: float
    high: float
    black: float
    white: float


def sample(frame: np.ndarray, watched: np.ndarray | None = None, scale: int = 1) -> tuple[np.ndarray, ...]:
    """Return which samples are usable, their values, and their steps to the neighbouring pixel."""
    height, width, channels = frame.shape
    tries = np.arange(C.SAMPLES * (1 if watched is None else C.TRIES), dtype=np.uint32).reshape(-1, C.SAMPLES)
    x, y = (
        (tries * np.uint32(multiplier) >> 16) * size >> 16
        for multiplier, size in ((0xC13FA9A9, width), (0x91E10DA5, height))
    )
    beside, every = np.minimum(x ^ 1, width - 1), np.arange(C.SAMPLES)
    found = np.ones(x.shape, bool)
    if watched is not None:
        found = (watched[y // scale, x // scale] & watched[y // scale, beside // scale]) != 0
    first = found.argmax(0), every
    values, neighbours = (
        frame[y[first], columns[first], every % min(channels, 3)].astype(np.float32)
        for columns in (x, beside)
    )
    usable = found[first] & ((frame.dtype.kind == "f") | ((values > 0) & (values < 65535)))
    return usable, values[usable], np.abs(values - neighbours)[usable]


def fit_range(values: np.ndarray, steps: np.ndarray, *, is_float: bool) -> tuple[Fit, float]:
    """Return the range that a frame's samples ask for, and their noise."""
    count = C.DEGREES_A_COUNT if is_float else 1.0
    noise = min(np.sort(steps)[len(steps) // 2], C.MOST_NOISE * count)
    least, lower, upper, most = np.sort(values)[(len(values) - 1) * np.array([2, 25, 75, 98]) // 100]
    least_span = 255 * max(noise / C.NOISE_LEVELS, count)
    fence = max(C.FENCE * (upper - lower), least_span)
    scene = values[(values >= max(least, lower - fence)) & (values <= min(most, upper + fence))]
    low, high = scene.min(), scene.max()
    if not is_float and low <= C.PICTURE_REACH * (high - low):
        top = min(most, C.HIGHLIGHTS * high)
        return Fit(C.PICTURE, low, top, 0, 2 ** int(max(top, least_span)).bit_length() - 1), noise
    span = max(C.ROOM * (high - low), least_span, abs(high) / 4096)
    black = (low + high) / 2 - C.ROOM_BELOW * span
    return Fit(C.BAND, low, high, black, black + span), noise


def _common_shift(changes: np.ndarray, tolerance: float) -> tuple[float, bool]:
    changes, third = np.sort(changes), len(changes) // 3
    widths = changes[third:] - changes[:-third]
    middles = changes[third // 2 :][: len(widths)]
    best = np.argmin(widths + np.float32(tolerance) * (np.abs(middles) > tolerance))
    return middles[best], widths[best] <= tolerance


def follow_range(job: Job, *, scale: int) -> None:
    usable, values, steps = sample(job.pixels, job.watched, scale)
    black, white, was = job.range[: C.RANGE_HEAD]
    usual, is_float = job.range[C.RANGE_HEAD :], job.pixels.dtype.kind == "f"
    is_deep = is_float or (values % 257).any()
    if was == C.FIXED or (was == C.UNSET and not is_deep) or len(values) < C.LEAST_SAMPLES:
        return
    fit, noise = fit_range(values, steps, is_float=is_float)
    span = white - black
    tolerance = max(C.SAME_LEVELS * span / 255, 2 * noise)
    shift, same_scene = _common_shift(values - usual[usable], tolerance)
    moved = shift if was == C.BAND and same_scene and abs(shift) > C.LEAST_SHIFT * tolerance else 0
    black, white = black + moved, white + moved

    is_blank = fit.high - fit.low <= C.BLANK * noise
    relit = was == C.PICTURE and abs(shift) > tolerance / 2
    is_new = was == C.UNSET or (relit if same_scene else not is_blank)
    fits = fit.low >= black and fit.high <= white and span <= C.TOO_WIDE * (fit.white - fit.black)
    mode = was
    if 0 < job.widest_band < fit.high - fit.low:
        mode, black, white = C.FIXED, 0, 65535
    elif was == C.UNSET or (is_new and not fits):
        mode, black, white = fit.mode, fit.black, fit.white
    elif same_scene and not fits:
        gap = max(abs(fit.black - black), abs(fit.white - white), C.DEGREES_A_COUNT if is_float else 1)
        share = min(C.CREEP * job.seconds * span / gap, 1)
        mode, black, white = (
            fit.mode,
            black + share * (fit.black - black),
            white + share * (fit.white - white),
        )
    if not is_float:
        black, white = np.clip(black, 0, 65535 - 255), np.clip(white, 255, 65535)
    job.range[: C.RANGE_HEAD] = black, white, mode
    usual += moved
    usual[usable] += (1 if is_new else min(job.seconds / C.USUAL_SECONDS, 1)) * (values - usual[usable])
