"""The `numpy` backend: each kernel's twin in `gpu_bgs.reference`."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from gpu_bgs.backends.base import Backend
from gpu_bgs.backends.launch import Job, Kernel, Plan


@cache
def _twin(kernel: Kernel) -> Callable[[Job], None]:
    wanted = inspect.signature(kernel.reference).parameters
    defines = {name.lower(): value for name, value in kernel.defines.items() if name.lower() in wanted}
    return partial(kernel.reference, **defines)


class NumpyBackend(Backend):
    name = "numpy"
    description = f"NumPy {np.__version__}"

    def run(self, plans: Sequence[Plan]) -> None:
        for plan in plans:
            for launch in plan:
                _twin(launch.kernel)(launch.job)
