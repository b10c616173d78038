"""The paper's change test. Numbers in brackets are its equations."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job

_STRIP_VALUES = 500_000  # windows of one strip stay in the cache, and a 4K frame needs little memory


def fit_windows(x: np.ndarray, y: np.ndarray, phi: float) -> tuple[np.ndarray, ...]:
    """Return alpha, beta, gamma and the score of windows whose N levels lie along the last axis."""
    darkest = constants("regression.cuh").DARKEST
    x, y = np.maximum(x, darkest, dtype=np.float64), np.maximum(y, darkest, dtype=np.float64)
    n = x.shape[-1]
    sum_x, sum_y, sum_xx, sum_xy = x.sum(-1), y.sum(-1), np.vecdot(x, x), np.vecdot(x, y)
    beta = (sum_xy * sum_x - sum_y * sum_xx) / (sum_x**2 - sum_xx * (n + phi))  # [16]
    alpha = (sum_xy - beta * sum_x) / sum_xx  # [17]
    with np.errstate(all="ignore"):
        log_x, lifted = np.log(x), y - beta[..., None]
        gammas = np.log(np.fmax(lifted / alpha[..., None], 0)) / log_x  # [18]
        gamma = np.sort(gammas, axis=-1)[..., n // 2]  # [19]
        residuals = lifted - alpha[..., None] * np.exp(gamma[..., None] * log_x)
        error = np.vecdot(residuals, residuals) + phi * beta**2
        return (
            alpha,
            beta,
            gamma,
            np.where((alpha > 0) & (gamma >= 0), error, np.inf).astype(np.float32),
        )  # [20]


def change_test(job: Job, *, window: int, channels: int, pixel_step: int, maps: int) -> None:
    height, width = job.height, job.width
    rows = max(1, _STRIP_VALUES // (width * window**2))

    def windows(image: np.ndarray, channel: int) -> np.ndarray:
        plane = image[..., channel] if pixel_step > 1 else image.reshape(channels, height, width)[channel]
        return sliding_window_view(np.pad(plane, window // 2, mode="reflect"), (window, window))

    def levels(strip: np.ndarray) -> np.ndarray:
        return (strip.reshape(-1, width, window**2) - np.float64(job.black)) * job.gain

    job.score[:] = 0
    for channel in range(channels):
        xs, ys = windows(job.background, channel), windows(job.frame, channel)
        for top in range(0, height, rows):
            strip = slice(top, top + rows)
            *fit, score = fit_windows(levels(xs[strip]), levels(ys[strip]), job.phi)
            np.maximum(job.score[strip], score, out=job.score[strip])
            if maps:
                for output, values in zip((job.alpha, job.beta, job.gamma), fit, strict=True):
                    output.reshape(height, width, channels)[strip, :, channel] = values
