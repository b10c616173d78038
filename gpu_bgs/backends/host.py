"""The `cpu` backend: the CUDA kernels' source, compiled for the host and run on a thread pool."""

import ctypes
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from gpu_bgs.backends.base import Backend
from gpu_bgs.backends.host_compiler import Compiler, find_compiler
from gpu_bgs.kernel_source import translation_unit
from gpu_bgs.launch import Kernel, Plan

# Waking a thread takes about as long as this many positions of a light kernel.
_POSITIONS_PER_THREAD = 50_000


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(available_cores(), thread_name_prefix="gpu_bgs")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of the threads


@cache
def _runner(compiler: Compiler) -> Callable[..., None]:
    run_plans = compiler.load(translation_unit("host_runner.cpp")).run_plans
    run_plans.restype = None
    return run_plans


def _int64s(values: list[int]) -> Any:
    return (ctypes.c_int64 * len(values))(*values)


class HostBackend(Backend):
    name = "cpu"

    def __init__(self, threads: int | None = None, compiler: Compiler | None = None) -> None:
        self.threads = min(threads or available_cores(), available_cores())
        self.compiler = compiler or find_compiler()
        self.description = (
            f"CPU, {self.threads} thread{'s' * (self.threads > 1)}, built by {self.compiler.name}"
        )
        self._run_plans = _runner(self.compiler)
        self._entries: dict[Kernel, list[int]] = {}

    def prepare(self, plan: Plan) -> None:
        if missing := list({launch.kernel for launch in plan if launch.kernel not in self._entries}):
            with ThreadPoolExecutor(available_cores()) as compilers:
                self._entries.update(zip(missing, compilers.map(self._load, missing), strict=True))

    def _load(self, kernel: Kernel) -> list[int]:
        library = self.compiler.load(translation_unit(kernel.file), kernel.flags(kernel.host_tile))
        return [ctypes.cast(library[entry], ctypes.c_void_p).value or 0 for entry in kernel.entries]

    def run(self, plans: Sequence[Plan]) -> None:
        steps: list[int] = []
        bounds = [0, 0]
        positions = 0
        for plan in plans:
            self.prepare(plan)
            for launch in plan:
                columns, rows = launch.grid(launch.kernel.host_tile)
                positions += launch.width * launch.height
                for entry in self._entries[launch.kernel]:
                    steps += entry, ctypes.addressof(launch.job.record), columns, columns * rows, 0, 0
            bounds.append(len(steps) // 6)
        arguments = _int64s(steps), _int64s(bounds), len(plans)
        for _ in range(min(self.threads - 1, positions // _POSITIONS_PER_THREAD)):
            _pool().submit(self._run_plans, *arguments)
        self._run_plans(*arguments)  # returns when every block is done, whoever ran it
