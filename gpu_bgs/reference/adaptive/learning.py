"""Starting the model, and learning the background around objects."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.shared import (
    C,
    as_flags,
    grey,
    has,
    is_blind,
    pack_variance,
    share_in,
    unpack_variance,
)


def start_model(job: Job) -> None:
    frame = grey(job.cells)
    windows = sliding_window_view(np.pad(frame, 1, mode="reflect"), frame.shape)
    job.recent[:] = job.cells + C.ROUND_UP
    job.noise[0] = pack_variance(C.FIRST_NOISE / 8 * ((windows - frame) ** 2).sum((0, 1)))
    job.background[:] = np.log2(job.cells + C.BLACK)


def _learn_background(job: Job, verdicts: np.ndarray, frozen: np.ndarray, absorbed: np.ndarray) -> None:
    misfit_rate = min(C.MISFIT_RATE * (job.scene[C.MISFIT] - 1), 0.5)
    usual = max(share_in(job.seconds, C.LEARN_SECONDS), 1 / (job.learned + 1), misfit_rate)
    forget = max(usual, share_in(job.seconds, C.FORGET_SECONDS))
    rules = [
        (frozen, 0),
        (job.rate >= 0, job.rate),
        (absorbed, forget),
        (has(verdicts, C.WAIT) | (has(verdicts, C.GUARDED) & has(verdicts, C.NEAR_PROVEN)), 0),
        (has(verdicts, C.GUARDED), C.UNPROVEN_RATE * usual),
        (has(verdicts, C.FORGET), forget),
        (has(verdicts, C.SHADOW), C.SHADOW_RATE * usual),
    ]
    step = _first_that_holds(rules, usual) * (job.cells - job.expected)
    job.background[:] += C.STOPS_PER_RATIO * step / (job.expected + C.BLACK + step / 2)


def _learn_noise(
    job: Job, verdicts: np.ndarray, frozen: np.ndarray, guarded: np.ndarray, step: np.ndarray
) -> None:
    usual, young = share_in(job.seconds, C.NOISE_SECONDS), 1 / (job.learned + 1)
    rules = [
        (frozen | (job.rate == 0), 0),
        (guarded, max(C.NOISE_UNDER * usual, young)),
        (has(verdicts, C.SHADOW), C.SHADOW_RATE * max(usual, young)),
    ]
    restless = np.where(guarded, np.minimum(step**2 / (job.squares[0] + 0.01), 1), 1)
    clip = C.NOISE_CLIP * (job.scene[C.MISFIT] if job.learned < C.YOUNG_FRAMES else 1)
    seen, noise = (
        np.minimum(restless * job.squares, clip * job.limits) / job.gains,
        unpack_variance(job.noise),
    )
    job.noise[:] = pack_variance(noise + _first_that_holds(rules, max(usual, young)) * (seen - noise))


def _first_that_holds(rules: list[tuple[np.ndarray, float]], otherwise: float) -> np.ndarray:
    return np.select(
        [where for where, _ in rules], [np.float32(rate) for _, rate in rules], np.float32(otherwise)
    )


def learn(job: Job) -> None:
    verdicts, frame, ticks = job.verdicts[:, : job.width], grey(job.cells), int(job.scene[C.TICKS])
    held, blind = np.False_ if job.hold is None else job.hold != 0, is_blind(job, frame)
    guarded = has(verdicts, C.GUARDED) | has(verdicts, C.WAIT)

    age = job.age.astype(np.int32)
    older = np.minimum(
        age + ticks * has(job.history, C.GUARDED), np.where(held, C.ABSORB_TICKS, 2 * C.ABSORB_TICKS)
    )
    job.age[:] = np.select([blind, guarded], [age, older], np.maximum(age - C.AGE_FALL * ticks, 0))
    absorbed = guarded & (job.age > C.ABSORB_TICKS)
    job.marked[:] = has(verdicts, C.OBJECT) & job.watched & ~absorbed
    proven = has(verdicts, C.GUARDED) & has(verdicts | job.history, C.PROVEN)
    history = {C.GUARDED: guarded, C.NEAR_PROVEN: has(verdicts, C.NEAR_PROVEN), C.PROVEN: proven}
    np.copyto(job.history, as_flags(history), where=~blind)

    step = job.cells - job.recent
    _learn_background(job, verdicts, held | blind, absorbed)
    _learn_noise(job, verdicts, held | blind, guarded, grey(step))
    follow = 1 if job.scene[C.SHOCK] else share_in(job.seconds, C.RECENT_SECONDS)
    job.recent[:] = job.recent + follow * step + C.ROUND_UP
