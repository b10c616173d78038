"""The labels and the seven metrics of the CDnet benchmark."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LABELS = STATIC, SHADOW, OUTSIDE, UNKNOWN, MOVING = 0, 50, 85, 170, 255

METRICS = {
    "recall": "Recall",
    "specificity": "Specificity",
    "fpr": "FPR",
    "fnr": "FNR",
    "pwc": "PWC",
    "precision": "Precision",
    "f_measure": "F",
}

# A metric is None where the truth lacks its class, such as recall on a clip in which nothing moves.
Metrics = dict[str, float | None]


def classes(truth: NDArray[np.uint8]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The foreground and the background pixels. Shadow is background; other labels are neither."""
    return truth == MOVING, truth <= SHADOW


@dataclass
class Counts:
    """Pixels counted over one video."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    def add(self, mask: NDArray[np.uint8], truth: NDArray[np.uint8]) -> None:
        """Count one frame. Only 255 in `mask` is a detection: OpenCV marks shadows 127."""
        found = mask == MOVING
        foreground, background = classes(truth)
        hits, false_alarms = (
            int(np.count_nonzero(found & foreground)),
            int(np.count_nonzero(found & background)),
        )
        self.tp += hits
        self.fp += false_alarms
        self.fn += int(np.count_nonzero(foreground)) - hits
        self.tn += int(np.count_nonzero(background)) - false_alarms

    def metrics(self) -> Metrics:
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        moving, still = tp + fn, tn + fp
        return {
            "recall": tp / moving if moving else None,
            "specificity": tn / still if still else None,
            "fpr": fp / still if still else None,
            "fnr": fn / moving if moving else None,
            "pwc": 100 * (fn + fp) / (moving + still) if moving + still else None,
            "precision": tp / max(tp + fp, 1) if moving else None,
            "f_measure": self.f_measure if moving else None,
        }

    @property
    def f_measure(self) -> float:
        """F, and 1 where there was nothing to find and nothing was marked."""
        errors = self.fp + self.fn
        return 2 * self.tp / (2 * self.tp + errors) if errors else 1.0


def average(rows: Iterable[Metrics]) -> Metrics:
    """The mean of each metric over the rows in which it is defined."""
    rows = list(rows)
    defined = {name: [value for row in rows if (value := row[name]) is not None] for name in METRICS}
    return {name: sum(values) / len(values) if values else None for name, values in defined.items()}
