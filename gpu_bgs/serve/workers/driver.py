"""The thread that keeps one worker stepping."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from gpu_bgs.serve.workers.worker import Results, WorkerLike, WorkerLostError

T = TypeVar("T")

IDLE_WAIT = 0.1
"""Seconds that a step waits for frames, and so the longest that a call waits for an idle worker."""


class Driver:
    """Steps a worker and hands its results to `record`. Other calls take turns with the steps.

    The first exception stops the steps and is kept in `error`. Unless the worker is lost, calls go on, so
    that its models can still be saved.
    """

    def __init__(self, worker: WorkerLike, record: Callable[[Results], None]) -> None:
        self.worker = worker
        self.error: Exception | None = None
        self.stepped_at = time.monotonic()
        self._record = record
        self._stepping = True
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name=f"worker {worker.name}", daemon=True)
        self._thread.start()

    def call(self, action: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._calls.put((action, future))
        return future

    def stop_stepping(self) -> None:
        self._stepping = False

    def close(self) -> None:
        self.stop_stepping()
        self._calls.put(None)
        self._thread.join()
        self.worker.close()

    def _run(self) -> None:
        while True:
            if self._stepping:
                self._attempt(self._step, Future())
            with contextlib.suppress(queue.Empty):
                if (call := self._calls.get(block=not self._stepping)) is None:
                    return
                self._attempt(*call)
                del call  # Its result may be a whole model.

    def _step(self) -> None:
        self._record(self.worker.step(IDLE_WAIT if self._calls.empty() else 0))
        self.stepped_at = time.monotonic()

    def _attempt(self, action: Callable[[], T], future: Future[T]) -> None:
        if isinstance(self.error, WorkerLostError):
            future.set_exception(self.error)
            return
        try:
            future.set_result(action())
        except Exception as error:
            self.error, self._stepping = self.error or error, False
            future.set_exception(error)
