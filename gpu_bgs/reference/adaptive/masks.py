"""Morphology before and after the verdicts on blobs."""

import cv2
import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.shared import C, as_flags, dilated, pack_planes, unpack_planes


def tidy(job: Job) -> None:
    evidence, radius = unpack_planes(job.evidence, job.width), constants("adaptive/tidy.cu").CLOSING

    def clean(cells: np.ndarray) -> np.ndarray:
        counts = cv2.boxFilter(np.pad(cells, 1).view(np.uint8), -1, (3, 3), normalize=False)[1:-1, 1:-1]
        voted = (counts >= 5) | ((counts >= 2) & cells & evidence[C.FAR])
        return ~dilated(~dilated(voted, radius), radius)

    solid, changed = clean(evidence[C.SOLID]), clean(evidence[C.SOLID] | evidence[C.SHADE])
    pack_planes(job.classes, {C.SOLID: solid, C.SHADE: changed & ~solid, C.GAP: ~changed})


def guard(job: Job) -> None:
    reach = constants("adaptive/guard.cu")
    rulings, evidence = (unpack_planes(words, job.verdicts.shape[1]) for words in (job.rulings, job.evidence))
    proven = evidence[C.KNOWN] | evidence[C.MOVED]
    near_proven = dilated(rulings[C.OBJECT] & proven, reach.PROOF_REACH)
    rulings[C.OBJECT] &= near_proven | ~(rulings[C.WAIT] | rulings[C.FORGET])
    guarded = dilated(rulings[C.OBJECT], reach.MARGIN)
    job.verdicts[:] = as_flags(
        {**dict(enumerate(rulings)), C.PROVEN: proven, C.NEAR_PROVEN: near_proven, C.GUARDED: guarded}
    )
