"""The `cuda` backend: CuPy RawKernels, one launch per stage for all the images of one shape."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cupy
import numpy as np

from gpu_bgs.backends.base import Backend, on_gpu
from gpu_bgs.errors import BackendError, InputError
from gpu_bgs.kernel_source import translation_unit
from gpu_bgs.launch import Array, Job, Kernel, Launch, Plan

NVRTC_OPTIONS = ("-std=c++17",)
_LANES = 3  # upload, compute and download can each be busy
_WAVE = 8  # host frames per lane: enough to fill the GPU, few enough to overlap the copies


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.lanes: dict[int, Any] = {}
        self.in_flight: deque[tuple[Any, np.ndarray]] = deque()


class CudaBackend(Backend):
    xp = cupy

    def __init__(self, device: int) -> None:
        self.device = device
        self.name = f"cuda:{device}"
        self.description = cupy.cuda.runtime.getDeviceProperties(device)["name"].decode()
        self._functions: dict[Kernel, list[Any]] = {}
        self._thread = _PerThread()
        with cupy.cuda.Device(device):
            cupy.zeros(
                1
            ).sum().get()  # fails here, not at the first frame, if NVRTC or its headers are missing

    @contextmanager
    def scope(self, inputs: Iterable[Any] = (), lane: int = 0) -> Iterator[None]:
        with cupy.cuda.Device(self.device), self._stream([*filter(on_gpu, inputs)], lane % _LANES):
            yield

    def _stream(self, on_device: list[Any], lane: int) -> Any:
        if not on_device:
            if lane not in self._thread.lanes:
                self._thread.lanes[lane] = cupy.cuda.Stream(non_blocking=True)
            return self._thread.lanes[lane]
        torch = sys.modules.get("torch")
        if torch and isinstance(on_device[0], torch.Tensor):
            return cupy.cuda.Stream.from_external(torch.cuda.current_stream(self.device))
        return cupy.cuda.get_current_stream()

    def wave_size(self, inputs: Sequence[Any]) -> int:
        return len(inputs) if any(map(on_gpu, inputs)) else _WAVE

    def mark(self) -> Any:
        event = cupy.cuda.Event(disable_timing=True)
        event.record()
        return event

    def follow(self, mark: Any) -> None:
        if mark is not None:
            cupy.cuda.get_current_stream().wait_event(mark)

    def view(self, array: Any) -> Array:
        if not on_gpu(array):
            return np.asarray(array)
        if (device := array.__dlpack_device__()[1]) != self.device:
            raise InputError(
                f"Expected an array on {self.name}, got one on cuda:{device}. Pass backend='cuda:{device}'."
            )
        return array if isinstance(array, cupy.ndarray) else cupy.from_dlpack(array)

    def upload(self, array: Array) -> Array:
        if isinstance(array, cupy.ndarray):
            return cupy.ascontiguousarray(array)
        staged = self._pinned(array.shape, array.dtype)
        np.copyto(staged, array)
        on_device = cupy.empty(array.shape, array.dtype)
        on_device.data.copy_from_host_async(staged.ctypes.data, staged.nbytes)
        # CuPy's pinned pool reuses a buffer once it is dropped, so keep it until the copy has run.
        in_flight = self._thread.in_flight
        while in_flight and in_flight[0][0].done:
            in_flight.popleft()
        in_flight.append((self.mark(), staged))
        return on_device

    def fetch(self, array: Array) -> Callable[[], np.ndarray]:
        staged = array.get(out=self._pinned(array.shape, array.dtype), blocking=False)
        copied = self.mark()
        self._thread.in_flight.append((copied, staged))

        def wait() -> np.ndarray:
            copied.synchronize()
            return staged.copy()  # a caller who keeps masks must not use up pinned memory

        return wait

    def result(self, array: Array, like: Any) -> Callable[[], Array]:
        return (lambda: array) if on_gpu(like) else self.fetch(array)

    @staticmethod
    def _pinned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        count = int(np.prod(shape))
        return np.frombuffer(cupy.cuda.alloc_pinned_memory(count * dtype.itemsize), dtype, count).reshape(
            shape
        )

    def prepare(self, plan: Plan) -> None:
        for kernel in (launch.kernel for launch in plan if launch.kernel not in self._functions):
            options = NVRTC_OPTIONS + kernel.flags(kernel.gpu_tile)
            try:
                module = cupy.RawModule(code=translation_unit(kernel.file), options=options)
                self._functions[kernel] = [module.get_function(entry) for entry in kernel.entries]
            except cupy.cuda.compiler.CompileException as error:
                raise BackendError(f"NVRTC could not build {kernel.file}: {error}") from error

    def run(self, plans: Sequence[Plan]) -> None:
        alike: dict[tuple[Any, ...], list[Plan]] = {}
        for plan in plans:
            alike.setdefault(tuple((step.kernel, step.width, step.height) for step in plan), []).append(plan)
        for batch in alike.values():
            self.prepare(batch[0])
            self._launch(list(zip(*batch, strict=True)))

    def _launch(self, stages: list[tuple[Launch, ...]]) -> None:
        """Upload every stage's table of jobs in one copy, and launch each with a job per `blockIdx.z`."""
        tables = [tuple(launch.job for launch in stage) for stage in stages]
        offsets: dict[tuple[Job, ...], int] = {}
        packed = bytearray()
        for table in dict.fromkeys(tables):
            offsets[table] = len(packed)
            packed += b"".join(bytes(job.record) for job in table)
            packed += bytes(-len(packed) % 16)
        on_device = self.upload(np.frombuffer(packed, np.uint8))
        for (first, *_), table in zip(stages, tables, strict=True):
            grid = (*first.grid(first.kernel.gpu_tile), len(table))
            address = np.uint64(on_device.data.ptr + offsets[table])
            for function in self._functions[first.kernel]:
                function(grid, (first.kernel.threads,), (address,))
