"""A picture of where the backends differ from the reference."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_bgs.evaluation.validation.agreement import errors
from gpu_bgs.evaluation.validation.runs import Validation

PANEL, CAPTION = (400, 225), 26
RED = (60, 60, 255)


def draw_differences(validations: Sequence[Validation]) -> NDArray[np.uint8]:
    """For each backend and workload, a row: the reference, the backend, and their differences in red."""
    rows = []
    for validation in validations:
        for name, run in validation.runs.items():
            result, reference = run.worst
            wrong = np.atleast_3d(errors(result, reference)[1]).any(axis=2)
            expected = _shown(reference, like=reference)
            marked = expected // 3
            # Any share of a wrong pixel shows, so that none is lost in scaling down.
            marked[cv2.resize(np.asarray(wrong, np.float32), PANEL, interpolation=cv2.INTER_AREA) > 0] = RED
            panels = {
                f"numpy: {name}": expected,
                validation.backend.name: _shown(result, like=reference),
                f"{np.count_nonzero(wrong):,} of {wrong.size:,} pixels differ": marked,
            }
            rows.append(np.hstack([_captioned(panel, caption) for caption, panel in panels.items()]))
    return np.vstack(rows)


def _shown(image: NDArray[Any], like: NDArray[Any]) -> NDArray[np.uint8]:
    if image.dtype != np.uint8:
        finite = like[np.isfinite(like)]
        image = np.interp(
            np.nan_to_num(image), np.quantile(finite, [0, 0.98]) if finite.size else [0, 1], [0, 255]
        )
    panel = cv2.resize(image.astype(np.uint8), PANEL, interpolation=cv2.INTER_AREA)
    return np.asarray(panel if panel.ndim == 3 else cv2.cvtColor(panel, cv2.COLOR_GRAY2BGR), np.uint8)


def _captioned(panel: NDArray[np.uint8], caption: str) -> NDArray[np.uint8]:
    framed = np.pad(panel, ((CAPTION, 4), (4, 4), (0, 0)), constant_values=245)
    cv2.putText(framed, caption, (4, CAPTION - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return framed
