"""From evidence about cells to verdicts on blobs, and back."""

from typing import NamedTuple

import cv2
import numpy as np

from gpu_bgs.kernel_source import constants
from gpu_bgs.launch import Job
from gpu_bgs.reference.adaptive.shared import C, as_flags, dilated, grey, has, pack_planes, unpack_planes

_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))
_OFF_IMAGE = -1


def tidy(job: Job) -> None:
    evidence, radius = unpack_planes(job.evidence, job.width), constants("adaptive/tidy.cu").CLOSING

    def clean(cells: np.ndarray) -> np.ndarray:
        counts = cv2.boxFilter(np.pad(cells, 1).view(np.uint8), -1, (3, 3), normalize=False)[1:-1, 1:-1]
        voted = (counts >= 5) | ((counts >= 3) & cells & evidence[C.FAR])
        return ~dilated(~dilated(voted, radius), radius)

    solid, changed = clean(evidence[C.SOLID]), clean(evidence[C.SOLID] | evidence[C.SHADE])
    pack_planes(job.classes, {C.SOLID: solid, C.SHADE: changed & ~solid, C.GAP: ~changed})


class _Blobs(NamedTuple):
    """The blobs of all three classes, numbered together, and the cells of those that are not the outside."""

    labels: np.ndarray
    kinds: np.ndarray
    ys: np.ndarray
    xs: np.ndarray

    def beside(self, dx: int, dy: int) -> np.ndarray:
        """The label of each cell's neighbour."""
        return self.labels[self.ys + 1 + dy, self.xs + 1 + dx]

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.beside(0, 0), values, len(self.kinds))


def _label(classes: np.ndarray) -> _Blobs:
    labels, kinds = np.zeros(classes.shape[1:], np.int32), [_OFF_IMAGE]
    for kind, cells in enumerate(classes):
        count, own = cv2.connectedComponents(cells.view(np.uint8), connectivity=8)
        labels += (own + (len(kinds) - 1)) * cells
        kinds += [kind] * (count - 1)
    outside = np.zeros(len(kinds), bool)
    outside[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = True
    outside &= np.equal(kinds, C.GAP)
    return _Blobs(np.pad(labels, 1), np.array(kinds), *np.nonzero(~outside[labels]))


def _look_across(job: Job, xs: np.ndarray, ys: np.ndarray, dx: int, dy: int) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each face is sharp, and its ghost vote."""

    def at(planes: np.ndarray, steps: int) -> np.ndarray:
        return planes[
            :, np.clip(ys + steps * dy, 0, job.height - 1), np.clip(xs + steps * dx, 0, job.width - 1)
        ]

    frame, model = (np.abs(at(planes, -1) - at(planes, 2)).sum(0) for planes in (job.cells, job.expected))
    ghost = np.trunc(C.VOTE_STEPS * (model - frame) / (model + frame + C.GHOST_FLOOR * len(job.cells)))
    deep, inside, outside, far = (grey(at(job.cells, n)) - grey(at(job.expected, n)) for n in (-3, -1, 1, 3))
    return np.abs(inside - outside) > C.SHARP_STEP * np.maximum(
        np.abs(inside - far), np.abs(deep - far)
    ), ghost


def _tally(job: Job, blobs: _Blobs) -> dict[str, np.ndarray]:
    kind = blobs.kinds[blobs.beside(0, 0)]
    by_solid = np.zeros(len(kind), bool)
    faces, sharp, ghost = np.zeros((3, len(kind)))
    for dx, dy in _SIDES:
        other = blobs.kinds[blobs.beside(dx, dy)]
        by_solid |= (kind == C.SHADE) & (other == C.SOLID)
        face = other > kind
        is_sharp, vote = _look_across(job, blobs.xs[face], blobs.ys[face], dx, dy)
        faces += face
        sharp[face] += is_sharp
        ghost[face] += vote
    outline = (faces > 0) | by_solid
    evidence = unpack_planes(job.evidence, job.width)[:, blobs.ys, blobs.xs]
    cells = {
        "area": None,
        "far": evidence[C.FAR],
        "known": evidence[C.KNOWN],
        "proven": evidence[C.KNOWN] | evidence[C.MOVED],
        "kept": evidence[C.KEPT] & ~outline,
        "lost": evidence[C.LOST] & ~outline,
        "outline": outline,
        "by_solid": by_solid,
        "fails": evidence[C.FAILS] & outline & ~by_solid,
        "moved": evidence[C.MOVED] & outline & ~by_solid,
        "faces": faces,
        "sharp": sharp,
        "ghost": ghost,
    }
    # Counts often tie with a share of another, so the products must round as the kernel's do.
    return {name: blobs.total(values).astype(np.float32) for name, values in cells.items()}


def _hosts(blobs: _Blobs) -> np.ndarray:
    """Each blob's host, or 0: the first of the blobs of earlier classes to its left and right."""
    own = blobs.beside(0, 0)
    first = np.full(len(blobs.kinds), len(own))
    np.minimum.at(first, own, np.arange(len(own)))
    order = np.lexsort((first, blobs.kinds))  # label 0 comes first
    rank, best = np.argsort(order), np.full(len(order), len(order))
    for dx in (-1, 1):
        other = blobs.beside(dx, 0)
        fits = (other > 0) & (blobs.kinds[other] < blobs.kinds[own])
        np.minimum.at(best, own[fits], rank[other[fits]])
    return order[best % len(order)]


def _outweighs(tally: dict[str, np.ndarray], more: str, less: str, ratio: float) -> np.ndarray:
    return tally[more] > ratio * tally[less] + C.TEXTURE_SHARE * tally["area"] + 3


def _verdicts(job: Job, kinds: np.ndarray, tally: dict[str, np.ndarray]) -> np.ndarray:
    unsettled, shock = job.scene[C.UNSETTLED] > 0, job.scene[C.SHOCK] != 0
    area, faces, open_outline = tally["area"], tally["faces"], tally["outline"] - tally["by_solid"]
    nothing = (kinds == C.SHADE) << C.SHADOW
    ghost = (tally["ghost"] > C.VOTE_STEPS * C.GHOST_EDGES * (faces + 10)) & (
        tally["moved"] < C.GHOST_STILL * open_outline
    )
    proven, moving = tally["proven"] > C.PROVEN_SHARE * area, tally["moved"] > C.MOVED_SHARE * open_outline
    sharp = tally["sharp"] > np.where(2 * tally["known"] > area, C.SHARP_KNOWN * faces, C.SHARP_SHARE * faces)
    outlined = np.where(
        kinds == C.SOLID,
        (tally["fails"] > C.FAIL_SHARE * tally["outline"]) | (tally["far"] > C.FAR_SHARE * area),
        sharp & (area > 4 * job.min_area),
    )
    if unsettled:
        known = tally["known"] > np.maximum(job.min_area, C.KNOWN_SHARE * area)
        real = (known | moving) << C.OBJECT | 1 << (C.WAIT if shock else C.FORGET)
    else:
        real = np.where(proven | moving, 1 << C.OBJECT, nothing)
    light = ~outlined | _outweighs(tally, "kept", "lost", C.KEPT_RATIO)
    return np.select(
        [kinds == C.GAP, area < job.min_area, ghost & ~shock, light],
        [0, nothing, C.GHOST, np.where(unsettled & ~proven, 1 << C.FORGET, nothing)],
        real,
    )


def judge_blobs(job: Job) -> None:
    blobs = _label(unpack_planes(job.classes, job.width))
    tally, hosts = _tally(job, blobs), _hosts(blobs)
    verdicts, outline = _verdicts(job, blobs.kinds, tally), tally["outline"]
    loses_texture = _outweighs(tally, "lost", "kept", C.LOST_RATIO)
    enclosed = tally["by_solid"] > np.where(
        loses_texture, C.TOUCHING_SHARE * outline, C.ENCLOSED_SHARE * outline
    )
    belongs = np.where(
        blobs.kinds == C.GAP,
        tally["area"] < C.HOLE_SHARE * tally["area"][hosts],
        enclosed & ~_outweighs(tally, "kept", "lost", C.KEPT_RATIO),
    )
    rulings = np.where((hosts > 0) & belongs & (verdicts != C.GHOST), verdicts[hosts], verdicts)
    cells = rulings.astype(np.uint8)[blobs.labels[1:-1, 1:-1]]
    pack_planes(job.rulings, {place: has(cells, place) for place in range(C.RULINGS)})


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
