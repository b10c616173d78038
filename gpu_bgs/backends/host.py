"""The `cpu` backend: the CUDA kernels' source, compiled for the host and run on a thread pool."""

import ctypes
import threading
from array import array
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from gpu_bgs.backends.base import Backend
from gpu_bgs.backends.host_compiler import Compiler, find_compiler
from gpu_bgs.backends.kernel_source import translation_unit
from gpu_bgs.backends.launch import Kernel, Launch, Plan
from gpu_bgs.backends.threads import available_cores, compute_pool

# Waking a thread takes about as long as this many positions of a light kernel.
_POSITIONS_PER_THREAD = 50_000
_LINE_BYTES = 64


@cache
def _runner(compiler: Compiler) -> Callable[..., None]:
    run_plans = compiler.load(translation_unit("host_runner.cpp")).run_plans
    run_plans.restype, run_plans.argtypes = None, [ctypes.c_void_p] * 3 + [ctypes.c_int] * 3
    return run_plans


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
        self._caller = threading.local()

    def spare_cores(self, spare: bool) -> None:
        self._caller.threads = 1 if spare else self.threads

    def aligned(self, shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
        # NumPy's arrays begin 16 bytes into a line, so that every vector load of them would touch two.
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory = np.zeros(size + _LINE_BYTES, np.uint8)
        return memory[-memory.ctypes.data % _LINE_BYTES :][:size].view(dtype).reshape(shape)

    def prepare(self, plan: Plan) -> None:
        if missing := {launch.kernel for launch in plan if launch.kernel not in self._entries}:
            builds = {kernel: compute_pool().submit(self._load, kernel) for kernel in missing}
            self._entries |= {kernel: build.result() for kernel, build in builds.items()}

    def _load(self, kernel: Kernel) -> list[int]:
        library = self.compiler.load(translation_unit(kernel.file), kernel.flags(kernel.host_tile))
        return [ctypes.cast(library[entry], ctypes.c_void_p).value or 0 for entry in kernel.entries]

    def _rows(self, launch: Launch) -> "array[int]":
        """A launch as `host_runner.cpp` takes it: four numbers for each of its passes."""
        columns, rows = launch.grid(launch.kernel.host_tile)
        job = ctypes.addressof(launch.job.record)
        passes = [(entry, job, columns, columns * rows) for entry in self._entries[launch.kernel]]
        return array("q", [number for row in passes for number in row])

    def run(self, plans: Sequence[Plan]) -> None:
        steps, bounds, positions = array("q"), array("q", (0, 0)), 0
        for plan in plans:
            for launch in plan:
                kernel, job, width, height = launch
                # Nearly every job is launched in the same way for each frame.
                if (rows := job.cache.get(key := (self, kernel, width, height))) is None:
                    self.prepare(plan)  # All of a plan's kernels compile side by side.
                    job.cache.clear()
                    rows = job.cache[key] = self._rows(launch)
                steps += rows
                positions += width * height
            bounds.append(len(steps) // 4)
        threads = min(getattr(self._caller, "threads", self.threads), 1 + positions // _POSITIONS_PER_THREAD)
        counters = array("q", bytes(_LINE_BYTES * bounds[-1] * (threads + 1)))

        # A thread may start after this call has returned, so the closure keeps the tables alive.
        def work(thread: int) -> None:
            tables = (table.buffer_info()[0] for table in (steps, counters, bounds))
            self._run_plans(*tables, len(plans), threads, thread)

        for thread in range(1, threads):
            compute_pool().submit(work, thread)
        work(0)  # returns when every block is done, whoever ran it
