"""When two results count as the same."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tolerances(NamedTuple):
    relative: float = 1e-3
    absolute: float = 1e-3
    """Floats agree within `absolute + relative * |reference|`. Integers agree if they are equal."""
    share: float = 1e-3
    """Of values that may disagree: one that lies at a threshold can fall on either side."""
    share_in_one_launch: float = 1e-2
    """So that a stage that is wrong in one frame is not lost in the mean of many."""
    f_measure: float = 5e-3


TOLERANCES = Tolerances()
# In a smaller array, a single value at a threshold would be a large share.
_SMALLEST_JUDGED_ALONE = 1000


def errors(result: NDArray[Any], reference: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each value's error, and whether it is too large. Infinity agrees only with itself, and NaN never."""
    with np.errstate(invalid="ignore"):
        error = np.where(result == reference, 0, np.abs(np.subtract(result, reference, dtype=np.float64)))
        if reference.dtype.kind != "f":
            return error, error > 0
        allowed = TOLERANCES.absolute + TOLERANCES.relative * np.abs(reference)
        return error, ~(np.isfinite(error) & (error <= allowed))


@dataclass
class Agreement:
    """One output of a backend against the reference's, over all the times that it was computed."""

    values: int = 0
    differing: int = 0
    worst_share: float = 0.0
    """Of differing values, in any one launch or frame."""
    largest_error: float = 0.0
    """Where both values are finite."""
    nans: int = 0

    def add(self, result: NDArray[Any], reference: NDArray[Any], *, of: int | None = None) -> None:
        """Compare two arrays. They may be the only parts that were written, `of` so many values."""
        error, wrong = errors(result, reference)
        values, differing = of or error.size, int(np.count_nonzero(wrong))
        self.values += values
        self.differing += differing
        if values >= _SMALLEST_JUDGED_ALONE:
            self.worst_share = max(self.worst_share, differing / values)
        self.largest_error = float(error.max(where=np.isfinite(error), initial=self.largest_error))
        self.nans += int(np.count_nonzero(np.isnan(error)))

    @property
    def share(self) -> float:
        return self.differing / max(self.values, 1)

    @property
    def passed(self) -> bool:
        return not self.nans and self.share < TOLERANCES.share


class StageAgreement(Agreement):
    """Each launch starts from the same state on both sides, so none has the excuse of an earlier error."""

    @property
    def passed(self) -> bool:
        return super().passed and self.worst_share < TOLERANCES.share_in_one_launch
