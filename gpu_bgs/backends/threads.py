"""Pools of threads that keep working after the main thread has returned.

A `ThreadPoolExecutor` refuses work from then on, although a program's other threads may run for days.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class DaemonPool(Executor):
    """A fixed number of threads, which do not hold up the program's end."""

    def __init__(self, count: int, name: str) -> None:
        self._count = count
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        for _ in range(count):
            threading.Thread(target=self._serve, name=name, daemon=True).start()

    def submit(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        future: Future[T] = Future()
        self._tasks.put(partial(_run, future, partial(function, *arguments, **keywords)))
        return future

    def close(self) -> None:
        """The threads end after the work that is queued. It does not wait for them."""
        for _ in range(self._count):
            self._tasks.put(None)

    def _serve(self) -> None:
        while task := self._tasks.get():
            task()
            del task  # It may hold a frame.


def _run(future: Future[T], call: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def compute_pool() -> DaemonPool:
    """One thread for each core, to compile kernels, run the `cpu` backend's blocks and stage frames."""
    return DaemonPool(available_cores(), "gpu_bgs")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=compute_pool.cache_clear)  # a child has none of the threads
