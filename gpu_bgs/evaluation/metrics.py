"""CDnet's labels and its seven metrics (Goyette et al., "changedetection.net", CVPR Workshops 2012)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STATIC, SHADOW, UNKNOWN, MOVING = 0, 50, 170, 255

METRICS = {
    "recall": "Recall",
    "specificity": "Specificity",
    "fpr": "FPR",
    "fnr": "FNR",
    "pwc": "PWC",
    "precision": "Precision",
    "f_measure": "F",
}

# A metric is None where its denominator is zero, such as recall on a clip in which nothing moves.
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
        fractions = {
            "recall": (tp, tp + fn),
            "specificity": (tn, tn + fp),
            "fpr": (fp, fp + tn),
            "fnr": (fn, tp + fn),
            "pwc": (100 * (fn + fp), tp + fp + fn + tn),
            "precision": (tp, tp + fp),
            "f_measure": (2 * tp, 2 * tp + fp + fn),
        }
        return {name: part / whole if whole else None for name, (part, whole) in fractions.items()}

    @property
    def f_measure(self) -> float:
        """F, and 1 where there was nothing to find and nothing was marked."""
        value = self.metrics()["f_measure"]
        return 1.0 if value is None else value


def average(rows: Iterable[Metrics]) -> Metrics:
    """The mean of each metric over the rows in which it is defined."""
    rows = list(rows)
    defined = {name: [value for row in rows if (value := row[name]) is not None] for name in METRICS}
    return {name: sum(values) / len(values) if values else None for name, values in defined.items()}
