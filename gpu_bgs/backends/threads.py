"""The threads that compile kernels, run the `cpu` backend's blocks and copy frames to pinned memory.

Not a `ThreadPoolExecutor`: that refuses work once the main thread has returned, although a program's other
threads may go on detecting for days.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def submit(function: Callable[..., T], *arguments: Any) -> Future[T]:
    """Call a function in one of the pool's threads, of which there is one for each core."""
    future: Future[T] = Future()
    _tasks().put((future, function, arguments))
    return future


@cache
def _tasks() -> SimpleQueue[Any]:
    tasks: SimpleQueue[Any] = SimpleQueue()

    def serve() -> None:
        while True:
            _run(*tasks.get())

    for _ in range(available_cores()):
        threading.Thread(target=serve, name="gpu_bgs", daemon=True).start()
    return tasks


def _run(future: Future[T], function: Callable[..., T], arguments: tuple[Any, ...]) -> None:
    try:
        future.set_result(function(*arguments))
    except Exception as error:
        future.set_exception(error)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_tasks.cache_clear)  # a child has none of the threads
