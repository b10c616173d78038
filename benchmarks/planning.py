"""Finds out what the public functions launch, so that no list of kernels is kept by hand."""

import numpy as np

from gpu_bgs.backends.reference import NumpyBackend
from gpu_bgs.launch import Launch


class Planner(NumpyBackend):
    """Lists launches and runs none, so frames of any size cost little. Its results are zeros."""

    def __init__(self) -> None:
        self.launches: list[Launch] = []

    def run(self, plans):
        self.launches += (launch for plan in plans for launch in plan)

    def fetch(self, array):
        return lambda: np.zeros(array.shape, array.dtype)
