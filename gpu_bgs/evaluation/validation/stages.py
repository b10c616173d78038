"""Run each kernel and its NumPy twin from the same state, so that no stage inherits another's error."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_bgs.backends import Backend, get_backend
from gpu_bgs.backends.launch import Job, Launch, Plan
from gpu_bgs.evaluation.validation.agreement import StageAgreement


class StageChecker:
    """`backend` computes what the given backend does, and checks each launch on the way."""

    def __init__(self, backend: Backend) -> None:
        self.stages: dict[tuple[str, str], StageAgreement] = defaultdict(StageAgreement)
        """By kernel, and the field of its job."""
        self._unchecked = backend
        self.backend = copy.copy(backend)
        self.backend.run = self._run  # type: ignore[method-assign]
        self.backend.schedule = partial(Backend.schedule, self.backend)  # type: ignore[method-assign]

    def _run(self, plans: Sequence[Plan]) -> None:
        # The plans advance together, so that a batch is still launched as a batch.
        for stage in zip_longest(*plans):
            launches = [launch for launch in stage if launch is not None]
            states = [self._arrays(launch.job) for launch in launches]
            self._unchecked.run([[launch] for launch in launches])
            for launch, before in zip(launches, states, strict=True):
                self._compare(launch, before)

    def _arrays(self, job: Job) -> dict[str, NDArray[Any]]:
        """Host copies of a job's arrays."""
        given = {name: array for name in job.layout.pointers if (array := job.fields[name]) is not None}
        # Two fields may be one array, for a stage that works in place.
        copies = {id(array): np.array(self._unchecked.fetch(array)()) for array in given.values()}
        return {name: copies[id(array)] for name, array in given.items()}

    def _compare(self, launch: Launch, before: dict[str, NDArray[Any]]) -> None:
        kernel, results, expected = launch.kernel, self._arrays(launch.job), copy.deepcopy(before)
        get_backend("numpy").run([[launch._replace(job=Job(kernel, **launch.job.fields | expected))]])
        for name in before:
            if name in kernel.scratch:
                continue
            # What neither wrote is an input, or memory that is not yet in use and may hold anything.
            written = _changed(results[name], before[name]) | _changed(expected[name], before[name])
            if written.any():
                agreement = self.stages[kernel.name, name]
                agreement.add(results[name][written], expected[name][written], of=written.size)


def _changed(after: NDArray[Any], before: NDArray[Any]) -> NDArray[np.bool_]:
    bits = f"u{before.itemsize}"
    return after.view(bits) != before.view(bits)
