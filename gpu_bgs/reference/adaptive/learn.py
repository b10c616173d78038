"""Marking the objects, and learning the background and the noise around them."""

import cv2
import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.model import C, colour_of, floored, moved, share_in, whole_shift


def _mark_objects(job: Job, hold: np.ndarray) -> None:
    dx, dy = whole_shift(job)
    credit, belief = (moved(plane, -dx, -dy, hold.shape) for plane in (job.earned, job.verdict))
    marked = (credit >= C.SHOWN) & (credit != C.ABSORBED) & (hold != C.HOLD_DISMISS) & (job.watched != 0)
    job.marked[:] = marked
    job.confidence[:] = np.where(marked, belief, np.minimum(belief, 127)) * job.watched


def _rate_for(job: Job, seconds: float) -> np.float32:
    return np.float32(max(share_in(job.seconds, seconds), 1 / (job.learned + 1)))


def _learn_noise(job: Job, seen: np.ndarray, open_share: np.ndarray) -> None:
    luma, warmth, green = colour_of(job.errors)
    squares = np.minimum(np.stack([luma**2, warmth**2 + green**2])[: len(job.noise)], 9 * floored(job.noise))
    rate = (job.rate != 0) * max(min(share_in(job.seconds, C.LEARN_SECONDS), 0.25), 1 / max(job.learned, 1))
    learned = np.maximum(job.noise + open_share * rate * (squares - job.noise), 0.01)
    job.noise[:] = np.where(job.noise > 0, learned, seen * np.float32(4 * C.NOISE_FLOOR**2))


def _follow_habits(job: Job, seen: np.ndarray, belief: np.ndarray) -> None:
    habits, luma = job.habits, colour_of(job.errors)[0]
    step, usually = np.abs(luma - habits[C.LAST]), (job.rate != 0) * _rate_for(job, C.USUALLY)
    for which, value, rate in [
        (C.LAST, luma, np.float32(1)),
        (C.RECENT_STEP, step, _rate_for(job, C.BRIEFLY)),
        (C.USUAL_STEP, step, usually),
        (C.USUAL_SPREAD, (luma - habits[C.USUAL_MEAN]) ** 2, usually),
        (C.USUAL_MEAN, luma, usually),
        (C.USUAL_BELIEF, belief, usually),
    ]:
        habits[which] += seen * rate * (value - habits[which])


def learn(job: Job) -> None:
    hold = np.zeros_like(job.watched) if job.hold is None else job.hold
    _mark_objects(job, hold)
    hold = moved(hold, *whole_shift(job), job.age.shape)
    credit = cv2.dilate(job.earned, np.ones((2 * C.GUARD + 1,) * 2, np.uint8))
    seen, held, kept, dismissed = job.seen != 0, credit >= C.ABSORBED, hold != 0, hold == C.HOLD_DISMISS
    belief, absorb_after = job.verdict * np.float32(1 / 255), np.float32(job.absorb_after)

    stay = np.float32((job.rate != 0) * min(job.seconds, absorb_after / 2))
    older = np.minimum(
        job.age + (job.credit >= C.PROVEN) * stay, np.where(kept, absorb_after, 2 * absorb_after)
    )
    age = np.where(credit >= C.PROVEN, older, np.maximum(job.age - 4 * stay, 0))
    for plane, values in ((job.age, age), (job.credit, credit), (job.belief, job.verdict)):
        np.copyto(plane, values, where=seen)
    job.credit[dismissed] = job.belief[dismissed] = 0

    idle = np.maximum((credit == 0) * (1 - 2 * belief), C.DOUBT_RATE * (1 + job.scene[C.SHOCK]))
    open_share = np.where(credit >= C.SHOWN, C.DOUBT_RATE, idle) * (seen & ~held & ~kept)
    open_rate = _rate_for(job, C.LEARN_SECONDS / (1 + 3 * job.scene[C.SHOCK]))
    automatic = np.where(held & (age > absorb_after), _rate_for(job, C.BRIEFLY / 4), open_share * open_rate)
    rate = np.where(kept, dismissed, np.float32(job.rate) if job.rate >= 0 else automatic)
    stops = job.errors / C.STEPS
    job.background[:] += np.log2(1 + rate * (np.exp2(stops) - 1)) if job.rate > 0 else rate * stops
    _learn_noise(job, seen, open_share)
    _follow_habits(job, seen, belief)
