"""The `cuda` backend: CuPy RawKernels, one launch per stage for all the images of one shape."""

import itertools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import cupy
import numpy as np

from gpu_bgs.backends.base import Backend, Start, gpu_view, on_gpu
from gpu_bgs.backends.cuda_memory import InFlight, Loans, download, is_pinned, mark, on_device, pinned_empty
from gpu_bgs.backends.kernel_source import translation_unit
from gpu_bgs.backends.launch import Array, Job, Kernel, Launch, Plan, has_whole_rows
from gpu_bgs.backends.threads import compute_pool
from gpu_bgs.errors import BackendError, InputError

_LANES = 4  # a batch of host frames is cut into this many waves, so that copies and kernels overlap
_LEAST_WAVE = 4
_STREAMS = 4 * _LANES  # a fixed set, since CuPy's pool keeps memory for each stream that it has seen
_THREAD_WORTHY_BYTES = 2**18  # a smaller frame is copied to pinned memory sooner than a thread wakes


class _Scope(threading.local):
    """What one thread's innermost `scope` has chosen."""

    held: list[Any]
    waited_for: bool
    """The inputs are on the host, so the call ends only after the GPU has read them."""
    staging: list[tuple[Future[None], np.ndarray, Array]]
    """Frames that threads are copying to pinned memory: each copy, its target, and the array to upload to."""

    def __init__(self, threads: Iterator[int]) -> None:
        self.first_stream = next(threads) * _LANES
        self.held, self.waited_for, self.staging = [], False, []


class CudaBackend(Backend):
    xp = cupy

    def __init__(self, device: int) -> None:
        self.device = device
        self.name = f"cuda:{device}"
        self.description = cupy.cuda.runtime.getDeviceProperties(device)["name"].decode()
        self._functions: dict[Kernel, list[Any]] = {}
        self._scope, self._in_flight, self._loans = _Scope(itertools.count()), InFlight(), Loans()
        with on_device(device):
            self._streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(_STREAMS)]
            self._null_proxy = cupy.cuda.Stream(non_blocking=True)
        with self.scope():  # fails here, not at the first frame, if NVRTC or its headers are missing
            download(self._upload_table(bytes(8)))

    def adopt_thread(self) -> None:
        cupy.cuda.runtime.setDevice(self.device)
        self._streams[self._scope.first_stream % _STREAMS].use()

    @contextmanager
    def scope(self, inputs: Iterable[Any] = (), lane: int = 0) -> Iterator[None]:
        self._in_flight.release_finished()
        resident = [array for array in inputs if isinstance(array, cupy.ndarray) or on_gpu(array)]
        scope, outer = self._scope, (self._scope.held, self._scope.waited_for)
        with on_device(self.device):
            current = cupy.cuda.get_current_stream()
            own = self._streams[(scope.first_stream + lane % _LANES) % _STREAMS]
            stream, held = self._stream_of(resident, current) if resident else (own, [])
            scope.held, scope.waited_for = held, not resident
            stream.use()  # not `with`, whose exit forgets a stream that the caller chose by `use`
            try:
                yield
            finally:
                self._finish_staging()
                scope.held, scope.waited_for = outer
                current.use()
                if held:
                    self._in_flight.hold(held, until=mark(stream))
                if resident and stream != current:
                    current.wait_event(mark(stream))  # the results are CuPy's, and will be read there

    def _stream_of(self, arrays: list[Any], current: Any) -> tuple[Any, list[Any]]:
        """Return the first array's library's current stream, and the arrays that belong to other streams."""
        torch = sys.modules.get("torch")
        if not (torch and isinstance(arrays[0], torch.Tensor)):
            stream = current
            if current == cupy.cuda.Stream.null:
                # A launch on the null stream waits for every blocking stream of the process, and they for it.
                stream = self._null_proxy
                stream.wait_event(mark(current))
            return stream, [array for array in arrays if not isinstance(array, cupy.ndarray)]
        handle = torch.cuda.current_stream(self.device).cuda_stream  # older releases lack the protocol
        stream = cupy.cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))
        if others := [array for array in arrays if not isinstance(array, torch.Tensor)]:
            stream.wait_event(mark(current))
        return stream, others

    def wave_size(self, inputs: Sequence[Any]) -> int:
        return len(inputs) if any(map(on_gpu, inputs)) else max(_LEAST_WAVE, -(-len(inputs) // _LANES))

    def mark(self) -> Any:
        return mark(cupy.cuda.get_current_stream())

    def follow(self, mark: Any) -> None:
        if mark is not None:
            cupy.cuda.get_current_stream().wait_event(mark)

    def view(self, array: Any) -> Array:
        if isinstance(array, cupy.ndarray):
            device = array.data.device_id
        elif on_gpu(array):
            device = array.__dlpack_device__()[1]
        else:
            return super().view(array)
        if device != self.device:
            raise InputError(
                f"Expected an array on {self.name}, got one on cuda:{device}. Pass backend='cuda:{device}'."
            )
        return gpu_view(array)

    def upload(self, array: Array) -> Array:
        if isinstance(array, cupy.ndarray):
            return cupy.ascontiguousarray(array)
        resident = cupy.empty(array.shape, array.dtype)
        self._send(array if self._can_send(array) else self._staged(array), resident)
        return resident

    def upload_rows(self, array: Array) -> Array:
        if isinstance(array, cupy.ndarray):
            return array if has_whole_rows(array) else self.upload(array)
        if array.nbytes < _THREAD_WORTHY_BYTES or self._can_send(array):
            return self.upload(array)
        # One core copies about 10 GB/s, under half of what the bus takes, so frames are staged side by side.
        resident, staged = cupy.empty(array.shape, array.dtype), pinned_empty(array.shape, array.dtype)
        self._scope.staging.append((compute_pool().submit(np.copyto, staged, array), staged, resident))
        return resident

    def _finish_staging(self) -> None:
        staging, self._scope.staging = self._scope.staging, []
        for copy, staged, resident in staging:
            copy.result()
            self._send(staged, resident)

    def _can_send(self, array: np.ndarray) -> bool:
        return self._scope.waited_for and array.flags.c_contiguous and is_pinned(array)

    def _send(self, pinned: np.ndarray, resident: Array) -> None:
        self._scope.held.append(pinned)
        resident.data.copy_from_host_async(pinned.ctypes.data, pinned.nbytes)

    @staticmethod
    def _staged(array: np.ndarray) -> np.ndarray:
        staged = pinned_empty(array.shape, array.dtype)
        np.copyto(staged, array)
        return staged

    def _upload_table(self, table: bytes | bytearray) -> Array:
        """A kernel reads it from pinned memory. A copy would queue behind the later waves' frames."""
        staged = self._staged(np.frombuffer(table, np.uint64))
        self._scope.held.append(staged)
        memory = cupy.cuda.UnownedMemory(staged.ctypes.data, staged.nbytes, staged, self.device)
        return cupy.positive(cupy.ndarray(staged.shape, staged.dtype, cupy.cuda.MemoryPointer(memory, 0)))

    def fetch(self, array: Array) -> Callable[[], np.ndarray]:
        return self._fetch_into(pinned_empty(array.shape, array.dtype), array)

    def _fetch_into(self, staged: np.ndarray, array: Array) -> Callable[[], np.ndarray]:
        array.get(out=staged, blocking=False)
        self._scope.held.append(staged)
        copied = self.mark()

        def wait() -> np.ndarray:
            copied.synchronize()
            return self._loans.lend(staged)

        return wait

    def result(self, array: Array, like: Any) -> Callable[[], Array]:
        return self._reserve_result(array, like)()

    def _reserve_result(self, array: Array, like: Any) -> Callable[[], Callable[[], Array]]:
        if isinstance(like, cupy.ndarray) or on_gpu(like):
            return lambda: lambda: array
        return partial(self._fetch_into, pinned_empty(array.shape, array.dtype), array)

    def prepare(self, plan: Plan) -> None:
        for kernel in [launch.kernel for launch in plan if launch.kernel not in self._functions]:
            try:
                module = cupy.RawModule(
                    code=translation_unit(kernel.file), options=kernel.flags(kernel.gpu_tile)
                )
                self._functions[kernel] = [module.get_function(entry) for entry in kernel.entries]
            except cupy.cuda.compiler.CompileException as error:
                raise BackendError(f"NVRTC could not build {kernel.file}: {error}") from error

    def run(self, plans: Sequence[Plan]) -> None:
        self.schedule(plans)()

    def schedule(self, plans: Sequence[Plan], results: Sequence[tuple[Array, Any]] = ()) -> Start:
        self._finish_staging()
        alike: dict[tuple[Any, ...], list[Plan]] = {}
        for plan in filter(None, plans):
            alike.setdefault(
                tuple([(kernel, width, height) for kernel, _, width, height in plan]), []
            ).append(plan)
        for batch in alike.values():
            self.prepare(batch[0])
        calls = self._calls([stage for batch in alike.values() for stage in zip(*batch, strict=True)])
        fetches = [self._reserve_result(array, like) for array, like in results]

        def start() -> list[Callable[[], Array]]:
            self._scope.held.append(plans)  # a model may be dropped while a stream that did not make it runs
            for function, *arguments in calls:
                function(*arguments)
            return [fetch() for fetch in fetches]

        return start

    def _calls(self, stages: list[tuple[Launch, ...]]) -> list[tuple[Any, ...]]:
        """Upload every stage's table of jobs at once. Return the launches, with a job per `blockIdx.z`."""
        tables = [tuple([launch.job for launch in stage]) for stage in stages]
        offsets: dict[tuple[Job, ...], int] = {}
        packed = bytearray()
        for table in dict.fromkeys(tables):
            offsets[table] = len(packed)
            packed += b"".join([job.record for job in table])
            packed += bytes(-len(packed) % 16)
        resident, calls = self._upload_table(packed or bytes(8)), []
        for (first, *_), table in zip(stages, tables, strict=True):
            grid = (*first.grid(first.kernel.gpu_tile), len(table))
            for function in self._functions[first.kernel]:
                calls.append((function, grid, (first.kernel.threads,), (resident.data + offsets[table],)))
        return calls
