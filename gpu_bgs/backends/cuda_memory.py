"""Devices, events and host memory for the `cuda` backend, and the lifetimes of what queued work uses."""

import math
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cupy
import numpy as np

# Results go to the caller in the pinned memory that they arrived in, as a copy would halve the frame rate.
# A caller who keeps them all must not pin the whole machine, so past this many bytes they are copied.
MOST_LENT_BYTES = 512 * 2**20


@contextmanager
def on_device(device: int) -> Iterator[None]:
    """Select a GPU, and afterwards the one that this thread had, if it had used any.

    Selecting a GPU makes a context on it. So `with cupy.cuda.Device(1)`, which ends by selecting GPU 0,
    takes hundreds of megabytes there, and fails if another process has that GPU to itself.
    """
    runtime = cupy.cuda.runtime
    before = runtime.getDevice()
    goes_back = before != device and cupy.cuda.driver.ctxGetCurrent()
    runtime.setDevice(device)
    try:
        yield
    finally:
        if goes_back:
            runtime.setDevice(before)


def mark(stream: Any) -> Any:
    """Return an event after the stream's work so far. A thread that waits for it sleeps."""
    return stream.record(cupy.cuda.Event(block=True, disable_timing=True))


def download(array: Any) -> np.ndarray:
    """As `array.get()`, which spins a core while it waits."""
    if not array.size:
        return np.empty(array.shape, array.dtype)
    staged = array.get(out=pinned_empty(array.shape, array.dtype), blocking=False)
    mark(cupy.cuda.get_current_stream()).synchronize()
    return staged.copy()


def pinned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Return an array from CuPy's pinned pool. The pool reuses it as soon as it is dropped."""
    count = math.prod(shape)
    return np.frombuffer(cupy.cuda.alloc_pinned_memory(count * dtype.itemsize), dtype, count).reshape(shape)


def is_pinned(array: np.ndarray) -> bool:
    runtime = cupy.cuda.runtime
    return runtime.pointerGetAttributes(array.ctypes.data).type == runtime.memoryTypeHost


class Loans:
    """Counts the pinned memory that callers hold."""

    def __init__(self) -> None:
        self._bytes = 0
        self._lock = threading.RLock()  # a finalizer may run at any moment, in any thread

    def lend(self, pinned: np.ndarray) -> np.ndarray:
        if self._bytes + pinned.nbytes > MOST_LENT_BYTES:
            return pinned.copy()
        self._count(pinned.nbytes)
        weakref.finalize(pinned.base, self._count, -pinned.nbytes)  # views keep the base alive too
        return pinned

    def _count(self, change: int) -> None:
        with self._lock:
            self._bytes += change


class InFlight:
    """Keeps objects alive until the GPU has passed an event.

    CuPy's pools know nothing of other streams: a dropped array goes straight to the next allocation on the
    stream that made it, and a pinned one to any.
    """

    def __init__(self) -> None:
        self._held: deque[tuple[Any, list[Any]]] = deque()
        self._lock = threading.Lock()

    def hold(self, objects: list[Any], until: Any) -> None:
        self._held.append((until, objects))

    def release_finished(self) -> None:
        with self._lock:
            while self._held and self._held[0][0].done:
                self._held.popleft()
