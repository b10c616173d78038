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
    f_measure: float = 5e-3


TOLERANCES = Tolerances()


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
    largest_error: float = 0.0
    """Where both values are finite."""
    nans: int = 0

    def add(self, result: NDArray[Any], reference: NDArray[Any], *, of: int | None = None) -> None:
        """Compare two arrays. They may be the only parts that were written, `of` so many values."""
        error, wrong = errors(result, reference)
        self.values += of or error.size
        self.differing += int(np.count_nonzero(wrong))
        self.largest_error = float(error.max(where=np.isfinite(error), initial=self.largest_error))
        self.nans += int(np.count_nonzero(np.isnan(error)))

    @property
    def share(self) -> float:
        return self.differing / max(self.values, 1)

    @property
    def passed(self) -> bool:
        return not self.nans and self.share < TOLERANCES.share
