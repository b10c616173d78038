"""A worker in another process, on this machine or on a cluster: its host there, and its proxy here."""

import logging
import logging.handlers
import os
import queue
import socket
import threading
import time
import warnings
from typing import Any, Protocol

import gpu_bgs
from gpu_bgs.errors import GpuBgsError
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.serve.preview import Preview
from gpu_bgs.serve.workers.worker import Checkpoint, Results, Worker, WorkerLostError

_STATES_EVERY = 1.0
_GATHER = 0.02
"""Seconds for which events are gathered into one answer, so that a busy worker is not called for each."""

Answer = tuple[Any, str | None, list[logging.LogRecord]]
"""A call's result, why it failed, and what was logged since the last answer."""


class WorkerHost:
    """Owns a `Worker`, in a process that does nothing else."""

    def __init__(self) -> None:
        self._states_due = 0.0
        self._records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        log = logging.getLogger("gpu_bgs")
        log.addHandler(logging.handlers.QueueHandler(self._records))
        log.setLevel(logging.INFO)
        log.propagate = False
        warnings.showwarning = lambda message, *place, **more: log.warning("%s", message)

    def call(self, method: str, *arguments: Any) -> Answer:
        result, failure = None, None
        try:
            result = getattr(self if method in ("open", "step") else self._worker, method)(*arguments)
        except Exception as error:
            failure = str(error) if isinstance(error, GpuBgsError) else f"{error!r}."
        return result, failure, [self._records.get() for _ in range(self._records.qsize())]

    def open(self, backend: str, threads: int | None, version: str) -> str:
        """Returns the worker's name."""
        if version != gpu_bgs.__version__:
            raise GpuBgsError(f"{socket.gethostname()} has gpu_bgs {gpu_bgs.__version__}, not {version}.")
        self._worker = Worker(backend, threads)
        return f"{socket.gethostname()}/{self._worker.name}/{os.getpid()}"

    def step(self, wait: float) -> Results:
        """The steps of up to `wait` seconds, as one."""
        results, now = Results(), time.monotonic()
        end, soonest = now + wait, now + _GATHER
        while True:
            part = self._worker.step(max(end - now, 0))
            results.parcels += part.parcels
            if part.states:
                results.events += part.events
                results.states |= part.states
                end = min(end, soonest)
            if (now := time.monotonic()) >= end:
                break
        if now >= self._states_due:
            results.states, self._states_due = self._worker.states(), now + _STATES_EVERY
        return results


class Link(Protocol):
    """The way to one `WorkerHost`."""

    timeout: float
    """Seconds without an answer after which the host counts as hung."""
    open_timeout: float | None
    """The same for the first answer, which waits for the host to start and to compile."""
    grace: float
    """Seconds after `kill` within which the host has certainly ended."""

    def call(self, method: str, arguments: tuple[Any, ...], timeout: float | None) -> Answer:
        """Raises TimeoutError if no answer comes in time, and ConnectionError if the host has ended."""

    def kill(self) -> None: ...


class RemoteWorker:
    """Stands for one host's worker. No call is ever retried: that could teach a model one frame twice."""

    def __init__(self, link: Link, backend: str, threads: int | None) -> None:
        """Waits until the host is ready."""
        self.closed = threading.Event()
        self._link = link
        self.name = ""
        self.name = self._call("open", backend, threads, gpu_bgs.__version__)

    def add(self, settings: CameraSettings, state: CameraState, models: list[bytes]) -> list[str]:
        return self._call("add", settings, state, models)

    def remove(self, name: str, finish: bool) -> Checkpoint:
        return self._call("remove", name, finish)

    def checkpoint(self, name: str) -> Checkpoint:
        return self._call("checkpoint", name)

    def step(self, wait: float) -> Results:
        return self._call("step", wait)

    def preview(self, name: str, side: int, marked: bool) -> Preview | None:
        return self._call("preview", name, side, marked)

    def close(self) -> None:
        self._link.kill()
        self.closed.set()

    def _call(self, method: str, *arguments: Any) -> Any:
        link = self._link
        timeout = link.timeout if self.name else link.open_timeout
        try:
            result, failure, records = link.call(method, arguments, timeout)
        except TimeoutError:
            failure = f"no answer for {timeout:g} s."
        except ConnectionError as error:
            failure = str(error)
        else:
            for record in records:
                logging.getLogger(record.name).handle(record)
            if failure is None:
                return result
        message = f"Worker {self.name} was lost: {failure}" if self.name else failure
        raise WorkerLostError(message, grace=link.grace)
