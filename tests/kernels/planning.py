"""Finds out what the public functions launch, so that no list of kernels is kept by hand."""

import numpy as np

from gpu_bgs import BackgroundSubtractor
from gpu_bgs.backends.launch import Launch
from gpu_bgs.backends.reference import NumpyBackend


class Planner(NumpyBackend):
    """Lists launches and runs none, so frames of any size cost little. Its results are zeros."""

    def __init__(self) -> None:
        self.launches: list[Launch] = []

    def run(self, plans):
        self.launches += (launch for plan in plans for launch in plan)

    def fetch(self, array):
        return lambda: np.zeros(array.shape, array.dtype)


class _WatchedFields(dict):
    def __init__(self, fields):
        super().__init__(fields)
        self.read = {}

    def __getitem__(self, name):
        self.read[name] = super().__getitem__(name)
        return self.read[name]


def bytes_used(launch: Launch) -> int:
    """Run a launch's twin, and return the size of the arrays that it used. Scratch memory is not counted."""
    fields = vars(launch.job)["fields"] = _WatchedFields(launch.job.fields)
    NumpyBackend().run([[launch]])
    return sum(
        {id(value): value.nbytes for value in fields.read.values() if isinstance(value, np.ndarray)}.values()
    )


def detector_launches(empty: np.ndarray, frame: np.ndarray, method: str = "apply") -> list[Launch]:
    """Return what the default detector launches for a frame, with a model that is ready to run them."""
    subtractor = BackgroundSubtractor(backend=(planner := Planner()), background=empty)
    NumpyBackend().run([planner.launches])
    planner.launches.clear()
    getattr(subtractor, method)(frame)
    return planner.launches
