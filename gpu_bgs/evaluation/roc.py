"""The paper's experiment: each change test against one fixed background, at every threshold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_bgs.detection.change import change_score
from gpu_bgs.errors import InputError
from gpu_bgs.evaluation.baselines import Image, difference_score, ohta_score, xie_score
from gpu_bgs.evaluation.datasets import Clip, Sample, eight_bits
from gpu_bgs.evaluation.masks import Mask
from gpu_bgs.evaluation.metrics import OUTSIDE, STATIC, classes

WINDOWS = (3, 5, 7)
BACKGROUND_FRAMES = 25
# Positive floats sort as their bits do. The top 16 give bins under 1% wide, from 0 up to infinity.
_DROPPED_BITS, _BINS = 16, 1 << 15


@dataclass
class Curve:
    """Histograms of one test's scores on moving and on still pixels."""

    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros((2, _BINS), np.int64))

    def add(self, score: Image, truth: Mask) -> None:
        bins = np.where(score > 0, score, np.float32(0)).view(np.int32) >> _DROPPED_BITS
        for histogram, members in zip(self.counts, classes(truth), strict=True):
            histogram += np.bincount(bins[members], minlength=_BINS)

    def points(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """False and true positive rates, as the threshold falls."""
        descending = self.counts[:, self.counts.any(axis=0)][:, ::-1]
        true, false = np.pad(descending.cumsum(axis=1), ((0, 0), (1, 0)))
        return false / false[-1], true / true[-1]

    @property
    def auc(self) -> float:
        """The chance that a moving pixel scores above a still one. A tie counts half."""
        false, true = self.points()
        return float(np.trapezoid(true, false))


@dataclass
class Experiment:
    """What came out on one clip."""

    clip: Clip
    curves: dict[tuple[str, int], Curve]
    """By test and window."""
    comparagram: NDArray[np.float32]
    """The joint histogram of still pixels, frame level by background level, where they differ most."""
    comparagram_frame: int


def grey(image: NDArray[Any]) -> Image:
    image = eight_bits(image)
    return (image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)).astype(np.float32)


def empty_scene(samples: Iterable[Sample]) -> Image:
    """The paper averages empty frames. Not every clip has any, so the truth picks them for each pixel."""
    first = total = seen = np.empty(0, np.float32)
    for sample in samples:
        if sample.truth is None:
            continue
        image = grey(sample.image)
        if not first.size:
            first, total, seen = image, np.zeros_like(image), np.zeros_like(image)
        free = np.isin(sample.truth, (STATIC, OUTSIDE)) & (seen < BACKGROUND_FRAMES)
        total += image * free
        seen += free
        if seen.min() == BACKGROUND_FRAMES:
            break
    return np.where(seen > 0, total / np.maximum(seen, 1), first)


def run_experiment(
    clip: Clip, *, step: int, advance: Callable[[int], None] = lambda frames: None, **paper_arguments: Any
) -> Experiment:
    """Score every `step`-th labelled frame. `paper_arguments` go to `change_score`."""
    tests: dict[str, Callable[..., Image]] = {
        "Paper": partial(change_score, white=255, **paper_arguments),
        "Ohta": ohta_score,
        "Xie": xie_score,
        "Difference": difference_score,
    }
    background = empty_scene(clip.samples())
    curves = {(name, window): Curve() for name in tests for window in WINDOWS}
    experiment = Experiment(clip, curves, np.zeros((256, 256), np.float32), 0)
    labelled, largest_change = 0, -1.0
    for sample in clip.samples():
        advance(1)
        if sample.truth is None:
            continue
        labelled += 1
        if (labelled - 1) % step:
            continue
        frame = grey(sample.image)
        for (name, window), curve in curves.items():
            curve.add(tests[name](background, frame, window=window), sample.truth)
        still = (sample.truth == STATIC).view(np.uint8)
        if (change := cv2.mean(cv2.absdiff(frame, background), still)[0]) > largest_change:
            largest_change, experiment.comparagram_frame = change, sample.number
            joint = cv2.calcHist([frame, background], [0, 1], still, [256, 256], [0, 256, 0, 256])
            experiment.comparagram[:] = joint
    if not curves["Paper", WINDOWS[0]].counts.any(axis=1).all():
        raise InputError(f"{clip.title} has no ROC curve: the frames used need both moving and still pixels.")
    return experiment


def summarise(experiments: list[Experiment]) -> dict[str, Any]:
    """AUC by test and window, for each clip and as the mean of the clips."""

    def table(chosen: list[Experiment]) -> dict[str, dict[str, float]]:
        rows: dict[str, dict[str, float]] = {}
        for name, window in chosen[0].curves:
            mean = float(np.mean([each.curves[name, window].auc for each in chosen]))
            rows.setdefault(name, {})[f"{window}x{window}"] = mean
        return rows

    return {"mean": table(experiments), "clips": {each.clip.title: table([each]) for each in experiments}}
