"""Run every workload on every backend, and collect the verdicts."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_bgs.backends import Backend, get_backend, gpu_count
from gpu_bgs.errors import BackendError
from gpu_bgs.evaluation.metrics import Counts
from gpu_bgs.evaluation.validation.agreement import TOLERANCES, Agreement
from gpu_bgs.evaluation.validation.stages import StageChecker
from gpu_bgs.evaluation.validation.workloads import Output, Workload


@dataclass
class FreeRun:
    """One workload's final results on one backend, whose errors were left to add up."""

    agreement: Agreement = field(default_factory=Agreement)
    counts: tuple[Counts, Counts] | None = None
    """The backend's and the reference's, against the truth if there is one."""
    wrong_boxes: int = 0
    """Frames with the same mask but other boxes."""
    worst: tuple[NDArray[Any], NDArray[Any]] = (np.zeros((1, 1)), np.zeros((1, 1)))
    """The backend's and the reference's image where they differ most."""
    _most_differing: int = 0

    def add(self, output: Output, expected: Output) -> None:
        earlier = self.agreement.differing
        self.agreement.add(output.image, expected.image)
        differing = self.agreement.differing - earlier
        # Among equals the latest, unless it is blank and so shows nothing.
        if differing > self._most_differing or (differing == self._most_differing and expected.image.any()):
            self._most_differing, self.worst = differing, (output.image, expected.image)
        if not differing and output.boxes is not None and expected.boxes is not None:
            self.wrong_boxes += not np.array_equal(output.boxes, expected.boxes)
        if expected.truth is not None:
            self.counts = self.counts or (Counts(), Counts())
            for counts, mask in zip(self.counts, (output.image, expected.image), strict=True):
                counts.add(mask, expected.truth)

    @property
    def f_difference(self) -> float | None:
        return abs(self.counts[0].f_measure - self.counts[1].f_measure) if self.counts else None

    @property
    def passed(self) -> bool:
        return (
            self.agreement.passed and not self.wrong_boxes and (self.f_difference or 0) < TOLERANCES.f_measure
        )


class Validation:
    """One backend's results."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.checker = backend, StageChecker(backend)
        self.runs: dict[str, FreeRun] = {}

    @property
    def passed(self) -> bool:
        return all(stage.passed for stage in self.checker.stages.values()) and all(
            run.passed for run in self.runs.values()
        )

    def as_dict(self) -> dict[str, Any]:
        def figures(agreement: Agreement) -> dict[str, Any]:
            return asdict(agreement) | {"share": agreement.share, "passed": agreement.passed}

        stages = [
            {"stage": stage, "output": output, **figures(agreement)}
            for (stage, output), agreement in self.checker.stages.items()
        ]
        runs = [
            {"name": name, **figures(run.agreement)}
            | {"f_measure": run.counts[0].f_measure if run.counts else None, "f_difference": run.f_difference}
            | {"wrong_boxes": run.wrong_boxes, "passed": run.passed}
            for name, run in self.runs.items()
        ]
        return {
            "description": self.backend.description,
            "passed": self.passed,
            "stages": stages,
            "runs": runs,
        }


def find_backends(threads: int | None = None) -> tuple[list[Backend], dict[str, str]]:
    """The compiled backends that run here, each GPU among them, and why each other one does not."""
    backends, reasons = [], {}
    for name in [*([f"cuda:{index}" for index in range(gpu_count())] or ["cuda"]), "cpu"]:
        try:
            backends.append(get_backend(name, threads))
        except BackendError as error:
            reasons[name] = str(error)
    return backends, reasons


def validate(
    backends: Sequence[Backend], workloads: Sequence[Workload], advance: Callable[[], None] = lambda: None
) -> list[Validation]:
    validations = [Validation(backend) for backend in backends]
    for name, run in workloads if backends else ():
        expected = list(run(get_backend("numpy")))
        for validation in validations:
            for _ in run(validation.checker.backend):
                pass
            # Once more unchecked: checking waits for every launch, which would hide a missing wait.
            validation.runs[name] = free = FreeRun()
            for pair in zip(run(validation.backend), expected, strict=True):
                free.add(*pair)
        advance()
    return validations
