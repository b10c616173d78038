"""Runs the product's kernels over a film with the present weights, and keeps some of what the network saw."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import cv2
import numpy as np
import torch

from gpu_bgs.backends import get_backend
from gpu_bgs.detection.cell_model import CellModel
from gpu_bgs.evaluation.metrics import MOVING, SHADOW
from gpu_bgs.reference.adaptive.model import C, moved, whole_shift
from training.dice import Dice
from training.films import Film

CROP = (96, 128)  # rows and columns; whole patches


class Example(NamedTuple):
    features: torch.Tensor
    """Rows x columns x FEATURES."""
    labels: torch.Tensor
    """Each cell's weight in the loss: positive on objects, negative on the background, 0 if unknown."""
    awake: torch.Tensor
    """A flag for each patch."""


def _visible(dice: Dice, shape: tuple[int, int]) -> np.ndarray:
    visible = np.ones(shape, np.uint8)
    if dice.chance(0.08):
        cv2.fillConvexPoly(visible, (dice.uniform(-0.2, 1.2, (3, 2)) * shape[::-1]).astype(np.int32), 0)
    return visible


def _scored(model: CellModel, truth: np.ndarray, from_the_start: np.ndarray) -> np.ndarray:
    """0 where the truth is unknown, 1 on the background and 2 on objects.

    What has been there from the start, or hardly differs from the model anywhere, is background to any
    detector. Asking for it would teach the network to see things.
    """
    inside, errors = np.s_[: truth.shape[0], : truth.shape[1]], model.passing["errors"]
    squares = sum(cv2.blur(plane, (3, 3)) ** 2 for plane in errors) / len(errors)
    noise = cv2.blur(model.state["noise"][0], (9, 9)).clip(
        max=100
    )  # more is leaves or water, which objects hide
    distance = cv2.distanceTransform((squares < 12 + 1.5 * noise).view(np.uint8), cv2.DIST_C, 3)[inside]
    moving = truth == MOVING
    count, objects = cv2.connectedComponents(moving.view(np.uint8))
    evident = np.bincount(objects[moving], distance[moving] <= 2, count) > 0.3 * np.bincount(objects.ravel())
    findable = moving & evident[objects] & ~from_the_start
    return np.where(
        (truth <= SHADOW) | ((distance > 5) & ~findable), 1, 2 * (findable & (distance <= 14))
    ).astype(np.uint8)


def _labels(scored: np.ndarray) -> np.ndarray:
    """A small object matters nearly as much as a large one, so its few cells weigh more.

    So do those around it, or it would be marked too large.
    """
    _, objects, measures, _ = cv2.connectedComponentsWithStats((scored == 2).view(np.uint8))
    weights = np.clip(np.sqrt(150 / measures[:, cv2.CC_STAT_AREA].clip(1)), 1, 6).astype(np.float32)[objects]
    around = (1 + cv2.dilate(weights * (scored == 2), np.ones((5, 5), np.uint8)).clip(1)) / 2
    return np.select([scored == 2, scored == 1], [weights, -around]).astype(np.float16)


def _crop(
    dice: Dice, features: np.ndarray, labels: np.ndarray, awake: np.ndarray, wrong: np.ndarray
) -> Example:
    """Cut out whole patches around an awake one, more likely one that the network got wrong."""
    rows, columns = CROP[0] // C.PATCH, CROP[1] // C.PATCH
    errors = wrong.reshape(len(awake), C.PATCH, -1, C.PATCH).sum((1, 3))
    odds = (awake * (1 + np.sqrt(errors))).ravel()
    y, x = np.divmod(dice.choice(odds.size, p=odds / odds.sum()), awake.shape[1])
    top = np.clip(y - dice.integers(1, rows - 1), 0, awake.shape[0] - rows)
    left = np.clip(x - dice.integers(1, columns - 1), 0, awake.shape[1] - columns)
    cells = np.s_[C.PATCH * top : C.PATCH * (top + rows), C.PATCH * left : C.PATCH * (left + columns)]
    return Example(
        torch.from_numpy(cv2.merge(list(features[(slice(None), *cells)]))).bfloat16(),
        torch.from_numpy(labels[cells].copy()),
        torch.from_numpy(awake[top : top + rows, left : left + columns].copy()),
    )


def roll_out(dice: Dice, film: Film, weights: Mapping[str, np.ndarray], *, taught: bool) -> Iterator[Example]:
    """With `taught`, the labels guard the model in place of the network, which knows nothing yet."""
    backend, shape = get_backend("cpu", 1), film.size[::-1]
    cells, visible = np.empty((1 if dice.chance(0.15) else 3, *shape), np.float32), _visible(dice, shape)
    settings = {"sensitivity": 0.5, "strictness": 1.0, "min_area": dice.pick([2, 4, 8]), "absorb_after": 1e6}
    model = CellModel(backend, weights, cells, visible=visible, watched=visible, **settings)
    describing, verdict = model.jobs["describe"], model.passing["verdict"]
    describing.features = features = np.zeros((C.FEATURES, *verdict.shape), np.float32)
    from_the_start, swayed = np.ones(shape, bool), dice.chance(0.2)
    for number, (_, frame, truth) in enumerate(film.shots):
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        np.multiply(cv2.split(frame) if len(cells) == 3 else grey, visible, out=cells)
        hold = cv2.dilate((truth == MOVING).view(np.uint8), None) if taught and number else None
        # Spells of a wrong sensitivity make the mistakes that it must learn to undo, also once it makes few.
        if number == 1 or dice.chance(0.04):
            model.jobs["decide"].sensitivity = 0.5 + swayed * dice.pick([0, 0, dice.uniform(-0.4, 1)])
        backend.run([model.stages(number, film.interval, None, hold)])

        from_the_start &= truth > SHADOW
        if not number or not describing.awake.any():
            continue
        scored = _scored(model, truth, from_the_start)
        scored = moved(scored * visible, *whole_shift(describing), verdict.shape) * model.passing["seen"]
        wrong = (scored > 0) & ((verdict > 127) != (scored == 2))
        # Frames that are all but right teach little. Objects in the dark teach the wrong thing.
        thick = np.count_nonzero(cv2.erode(wrong.view(np.uint8), np.ones((2, 2), np.uint8)))
        overlooked = np.count_nonzero(wrong & (scored == 2)) > np.count_nonzero(scored == 2) / 2
        share = 0.08 + 0.3 * min(np.sqrt(thick) / 10 + overlooked / 2, 1) + 0.15 * (number < 4)
        if scored.any() and dice.chance(share) and grey.std() > 1:
            yield _crop(dice, features, _labels(scored), describing.awake, wrong)
