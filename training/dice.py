"""Random choices, as the scene samplers make them."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Dice(np.random.Generator):
    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def chance(self, share: float) -> bool:
        return self.random() < share

    def scale(self, low: float, high: float) -> float:
        """A value that is uniform in its logarithm."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.integers(len(choices))]

    def seed(self) -> int:
        return int(self.integers(2**31))
