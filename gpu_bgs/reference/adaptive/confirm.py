"""Regions of belief, and the credit that each earns by moving."""

import cv2
import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.model import C, padded


def confirm(job: Job) -> None:
    count, labels = cv2.connectedComponents(job.verdict >> 7, connectivity=8)
    inside = labels > 0

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels[inside], values[inside], count)

    area, stirred, was_held = np.maximum(total(inside), 1), total(job.stirred), job.credit >= C.ABSORBED
    calm, certainty = job.scene[C.SHOCK] < C.CALM, (2 * total(job.verdict) / (255 * area) - 1) ** 2
    arrived = calm & (2 * stirred > area) & (certainty > C.SURE)
    glimpsed = (job.seconds > C.BRIEFLY) & (certainty > C.SURE / 2)
    followed = ~was_held & (job.credit > 0)
    inherited = total(job.credit * followed) / np.maximum(total(followed), C.HELD_SHARE * area)
    left = np.maximum(inherited - max(C.CREDITS_A_SECOND * job.seconds, 1), 0)
    gained = C.CREDITS_A_SECOND * C.STIR_CREDIT * np.minimum(2 * stirred / np.sqrt(area), 1) * certainty
    credit = np.clip((left + gained + 0.513).astype(int), 1, None if calm else 2 * C.SHOWN)
    held = arrived | glimpsed | (total(was_held) > C.HELD_SHARE * area)
    credit[held | (credit >= C.CREDITS_A_SECOND * C.HELD_CREDIT)] = C.HELD

    earned, least = credit[labels], job.min_area
    if job.min_areas is not None:
        least = padded(job, np.where(job.min_areas, job.min_areas, least))
    earned[(earned == C.HELD) & (job.age > np.float32(job.absorb_after))] = C.ABSORBED
    job.earned[:] = earned * (inside & (area[labels] >= least))
