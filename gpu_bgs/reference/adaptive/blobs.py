"""Counts the evidence about each blob, and gives it a verdict."""

from typing import NamedTuple

import cv2
import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.shared import C, grey, has, pack_planes, unpack_planes

_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))
_OFF_IMAGE = -1


class _Blobs(NamedTuple):
    """The blobs of all three classes, numbered together, and the cells of those that are not the outside."""

    labels: np.ndarray
    kinds: np.ndarray
    ys: np.ndarray
    xs: np.ndarray

    def beside(self, dx: int, dy: int) -> np.ndarray:
        """The label of each cell's neighbour."""
        return self.labels[self.ys + 1 + dy, self.xs + 1 + dx]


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


class _Tally(NamedTuple):
    """One value for each blob. `kernels/adaptive/verdict.cuh` explains them."""

    area: np.ndarray
    far: np.ndarray
    known: np.ndarray
    proven: np.ndarray
    kept: np.ndarray
    lost: np.ndarray
    outline: np.ndarray
    by_solid: np.ndarray
    fails: np.ndarray
    moved: np.ndarray
    faces: np.ndarray
    sharp: np.ndarray
    ghost: np.ndarray

    def keeps_texture(self) -> np.ndarray:
        return self.kept > C.KEPT_RATIO * self.lost + C.TEXTURE_SHARE * self.area + C.TEXTURE_CELLS

    def loses_texture(self) -> np.ndarray:
        return self.lost > C.LOST_RATIO * self.kept + C.TEXTURE_SHARE * self.area + C.TEXTURE_CELLS


def _look_across(job: Job, xs: np.ndarray, ys: np.ndarray, dx: int, dy: int) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each face is sharp, and its ghost vote."""

    def at(planes: np.ndarray, steps: int) -> np.ndarray:
        rows, columns = (
            np.clip(ys + steps * dy, 0, job.height - 1),
            np.clip(xs + steps * dx, 0, job.width - 1),
        )
        return planes[:, rows, columns]

    frame, model = (np.abs(at(planes, -1) - at(planes, 2)).sum(0) for planes in (job.cells, job.expected))
    ghost = np.trunc(C.VOTE_STEPS * (model - frame) / (model + frame + C.GHOST_FLOOR * len(job.cells)))
    deep, inside, outside, far = (grey(at(job.cells, n)) - grey(at(job.expected, n)) for n in (-3, -1, 1, 3))
    step = np.maximum(np.abs(inside - far), np.abs(deep - far))
    return np.abs(inside - outside) > C.SHARP_STEP * step, ghost


def _tally(job: Job, blobs: _Blobs) -> _Tally:
    kind = blobs.kinds[blobs.beside(0, 0)]
    outline, by_solid = np.zeros((2, len(kind)), bool)
    faces, sharp, ghost = np.zeros((3, len(kind)))
    for dx, dy in _SIDES:
        other = blobs.kinds[blobs.beside(dx, dy)]
        outline |= (other != kind) & (other != _OFF_IMAGE)
        by_solid |= (kind == C.SHADE) & (other == C.SOLID)
        face = (kind != C.GAP) & (other == C.GAP)
        is_sharp, vote = _look_across(job, blobs.xs[face], blobs.ys[face], dx, dy)
        faces += face
        sharp[face] += is_sharp
        ghost[face] += vote
    evidence = unpack_planes(job.evidence, job.width)[:, blobs.ys, blobs.xs]
    cells = _Tally(
        area=np.ones_like(faces),
        far=evidence[C.FAR],
        known=evidence[C.KNOWN],
        proven=evidence[C.KNOWN] | evidence[C.MOVED],
        kept=evidence[C.KEPT] & ~outline,
        lost=evidence[C.LOST] & ~outline,
        outline=outline,
        by_solid=by_solid,
        fails=evidence[C.FAILS] & outline & ~by_solid,
        moved=evidence[C.MOVED] & outline & ~by_solid,
        faces=faces,
        sharp=sharp,
        ghost=ghost,
    )
    # Counts often tie with a share of another, so the products must round as the kernel's do.
    own = blobs.beside(0, 0)
    return _Tally(*(np.bincount(own, values, len(blobs.kinds)).astype(np.float32) for values in cells))


def _hosts(blobs: _Blobs) -> np.ndarray:
    """Each blob's host, or 0: the first, by class and place, of the changed blobs to its left and right."""
    own = blobs.beside(0, 0)
    first = np.full(len(blobs.kinds), len(own))
    np.minimum.at(first, own, np.arange(len(own)))
    order = np.lexsort((first, blobs.kinds))  # label 0 comes first
    rank, best = np.argsort(order), np.full(len(order), len(order))
    for dx in (-1, 1):
        other = blobs.beside(dx, 0)
        fits = (other > 0) & (other != own) & (blobs.kinds[other] != C.GAP)
        np.minimum.at(best, own[fits], rank[other[fits]])
    return order[best % len(order)]


def _verdicts(job: Job, kinds: np.ndarray, blob: _Tally) -> np.ndarray:
    unsettled, shock = job.scene[C.UNSETTLED] > 0, job.scene[C.SHOCK] != 0
    open_outline, nothing = blob.outline - blob.by_solid, (kinds == C.SHADE) << C.SHADOW
    ghost = blob.ghost > C.VOTE_STEPS * C.GHOST_EDGES * (blob.faces + C.GHOST_FACES)
    ghost &= (blob.moved < C.GHOST_STILL * open_outline) & ~shock

    failing = (blob.fails > C.FAIL_SHARE * blob.outline) | (blob.far > C.FAR_SHARE * blob.area)
    sharp_share = np.where(2 * blob.known > blob.area, C.SHARP_KNOWN, C.SHARP_SHARE).astype(np.float32)
    hiding = blob.loses_texture() & (blob.lost > C.LOST_SHARE * blob.area)
    plain = ((blob.sharp > sharp_share * blob.faces) | hiding) & (blob.area > C.PLAIN_AREAS * job.min_area)
    light = ~np.where(kinds == C.SOLID, failing, plain) | blob.keeps_texture()

    proven, moving = blob.proven > C.PROVEN_SHARE * blob.area, blob.moved > C.MOVED_SHARE * open_outline
    if unsettled:
        known = blob.known > np.maximum(job.min_area, C.KNOWN_SHARE * blob.area)
        real = (known | moving) << C.OBJECT | 1 << (C.WAIT if shock else C.FORGET)
    else:
        real = np.where(proven | moving, 1 << C.OBJECT, nothing)
    return np.select(
        [kinds == C.GAP, blob.area < job.min_area, ghost, light],
        [0, nothing, C.GHOST, np.where(unsettled & ~proven, 1 << C.FORGET, nothing)],
        real,
    )


def judge_blobs(job: Job) -> None:
    blobs = _label(unpack_planes(job.classes, job.width))
    blob, hosts = _tally(job, blobs), _hosts(blobs)
    verdicts = _verdicts(job, blobs.kinds, blob)
    share = np.where(blob.loses_texture(), C.TOUCHING_SHARE, C.ENCLOSED_SHARE).astype(np.float32)
    enclosed = (blob.by_solid > share * blob.outline) & ~blob.keeps_texture()
    belongs = np.where(blobs.kinds == C.SHADE, enclosed, blob.area < C.HOLE_SHARE * blob.area[hosts])
    stands_alone = (blobs.kinds == C.SOLID) | has(verdicts, C.OBJECT)
    belongs &= (hosts > 0) & (verdicts != C.GHOST) & (~stands_alone | has(verdicts[hosts], C.OBJECT))
    cells = np.where(belongs, verdicts[hosts], verdicts).astype(np.uint8)[blobs.labels[1:-1, 1:-1]]
    pack_planes(job.rulings, {place: has(cells, place) for place in range(C.RULINGS)})
