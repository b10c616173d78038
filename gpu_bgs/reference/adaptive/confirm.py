"""Regions of belief, and the credit that each earns by moving."""

from collections.abc import Callable

import cv2
import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.model import C, padded


def _outline_signs(job: Job, inside: np.ndarray) -> np.ndarray:
    """The ends of the regions' rows, and at each: stirring just beyond, quiet around, and ghost votes."""
    count, stirred, quiet, votes = signs = np.zeros((4, *inside.shape), int)
    edge = (job.signs & C.EDGE_IN_MODEL > 0).astype(int) - (job.signs & C.EDGE_IN_FRAME > 0)
    for way in (-1, 1):
        beyond = np.arange(job.width) + way
        ends = (beyond >= 0) & (beyond < job.columns) & ~inside.take(beyond, 1, mode="clip")
        around = job.habits[C.RECENT_STEP][:, np.clip(beyond + (2 * C.GUARD - 1) * way, 0, job.columns - 1)]
        count += ends
        stirred += ends & (job.signs.take(beyond, 1, mode="clip") & C.STIRRED > 0)
        quiet += ends * np.where(around**2 > 2 * C.DISTURBED, -1, 1)
        votes += ends * edge
    return signs


def _credits(
    job: Job, total: Callable[[np.ndarray], np.ndarray], area: np.ndarray, inside: np.ndarray
) -> np.ndarray:
    """Each region's credit. `total` sums a plane over each region."""
    ends, stirred_beyond, quiet_around, votes = map(total, _outline_signs(job, inside))
    side, stirred = np.sqrt(area), total(job.signs & C.STIRRED > 0) + stirred_beyond
    was_proven = job.credit >= C.PROVEN
    followed = ~was_proven & (job.credit > 0)
    calm, certainty = job.scene[C.SHOCK] < C.CALM, (2 * total(job.verdict) / (255 * area) - 1) ** 2
    proven = total(was_proven) > C.LEAST_SHARE * area
    lamp = total(job.signs & C.GLARING > 0) > C.LEAST_SHARE * area
    arrived = calm & ~lamp & (2 * stirred > area) & (certainty > C.SURE)
    glimpsed = (job.seconds > C.BRIEFLY) & (certainty > C.LIKELY)
    disturbed = (2 * total(job.noise[0] > C.DISTURBED) > area) & (quiet_around > 0)
    outlined = votes < np.float32(C.LEAST_SHARE - 1) * ends.astype(np.float32)
    ghost = (disturbed & ~outlined) | (votes > C.LEAST_SHARE * side)

    restless = total(job.habits[C.USUAL_STEP] ** 2 > C.DISTURBED + (C.STEPS * job.scene[C.MISFIT]) ** 2)
    trust = np.where(2 * restless > area, certainty**5, certainty)
    gain = C.CREDITS_A_SECOND * C.STIR_CREDIT * trust * np.minimum(2 * stirred / side, 1) + 0.513
    spent = max(C.CREDITS_A_SECOND * job.seconds, 1)
    standing = total(job.credit * was_proven) / np.maximum(total(was_proven), 1)
    doubted = (np.maximum(standing - 2 * spent, 0) + gain).astype(int)
    inherited = total(job.credit * followed) / np.maximum(total(followed), C.LEAST_SHARE * area)
    credit = (np.maximum(inherited - spent, 0) + gain).astype(int)
    cases = [
        ((proven | arrived | glimpsed) & ~ghost, np.where(outlined, C.OUTLINED, C.HELD)),
        (proven, np.where(doubted < C.PROVEN, 1, np.minimum(doubted, C.ABSORBED - 1))),
        (job.seconds > C.BRIEFLY, 1),
        (calm & (credit >= C.PROVEN), C.HELD),
    ]
    conditions, values = zip(*cases, strict=True)
    return np.select(conditions, values, np.clip(credit, 1, C.PROVEN if calm else 2 * C.SHOWN))


def confirm(job: Job) -> None:
    count, labels = cv2.connectedComponents(job.verdict >> 7, connectivity=8)
    inside = labels > 0

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels[inside], values[inside], count)

    area = np.maximum(total(inside), 1)
    credit = _credits(job, total, area, inside)
    earned, least = credit[labels], job.min_area
    if job.min_areas is not None:
        least = padded(job, np.where(job.min_areas, job.min_areas, least))
    earned[(earned >= C.PROVEN) & (job.age > np.float32(job.absorb_after))] = C.ABSORBED
    imagined = inside & (total(job.signs & C.DIFFERS > 0) < C.LEAST_SHARE * area)[labels]
    job.verdict[imagined] = 0
    job.earned[:] = earned * (inside & ~imagined & (area[labels] >= least))
