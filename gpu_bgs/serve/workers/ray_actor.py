"""A `Worker` in a Ray actor, and its stand-in in the server."""

import contextlib
import os
import socket
import threading
import time
from typing import Any

import ray

import gpu_bgs
from gpu_bgs.errors import GpuBgsError
from gpu_bgs.pipeline.settings import Camera
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.serve.workers.local import Report, Snapshot, Worker, WorkerLostError

CALL_TIMEOUT = 30.0
LEASE = 10.0
"""An actor that hears nothing for this long ends itself. So after this wait, its cameras can run elsewhere
even if it was only cut off and not dead."""
PICTURE_THREAD = "pictures"
_STATES_EVERY = 1.0


class Actor:
    """Ray restarts it empty. It then has no worker and fails every call, until the server opens it again."""

    def __init__(self) -> None:
        self._expires = float("inf")
        self._states_due = 0.0

    def open(self, backend: str, threads: int | None, version: str) -> str:
        """Returns the worker's name."""
        if version != gpu_bgs.__version__:
            raise GpuBgsError(f"{socket.gethostname()} has gpu_bgs {gpu_bgs.__version__}, not {version}.")
        self._worker = Worker(backend, threads)
        threading.Thread(target=self._guard_lease, name="lease", daemon=True).start()
        return f"{socket.gethostname()}/{os.getpid()}"

    def call(self, method: str, *arguments: Any) -> Any:
        self._expires = time.monotonic() + CALL_TIMEOUT
        try:
            return self._step(*arguments) if method == "step" else getattr(self._worker, method)(*arguments)
        finally:
            self._expires = time.monotonic() + LEASE

    def picture(self, name: str) -> bytes | None:
        return self._worker.picture(name)

    def _step(self, wait: float) -> Report:
        """All the steps that fit in `wait` seconds, as one report. Their frames stay here."""
        report, end = Report(), time.monotonic() + wait
        while True:
            part = self._worker.step(max(end - time.monotonic(), 0))
            report.events += part.events
            report.states |= part.states
            if (now := time.monotonic()) >= end:
                break
        if now >= self._states_due:
            report.states, self._states_due = self._worker.states(), now + _STATES_EVERY
        return report

    def _guard_lease(self) -> None:
        while (left := self._expires - time.monotonic()) > 0:
            time.sleep(min(left, 1))
        os._exit(1)


class RemoteWorker:
    """One life of an actor. No call is ever retried: that could teach a model one frame twice."""

    def __init__(self, actor: Any, name: str) -> None:
        self.name = name
        self.closed = False
        self._actor = actor

    def add(self, camera: Camera, state: CameraState, model: bytes | None, learned: int) -> str | None:
        return self._call("add", camera, state, model, learned)

    def remove(self, name: str) -> Snapshot:
        return self._call("remove", name)

    def snapshot(self, name: str) -> Snapshot:
        return self._call("snapshot", name)

    def step(self, wait: float) -> Report:
        return self._call("step", wait)

    def picture(self, name: str) -> bytes | None:
        with contextlib.suppress(ray.exceptions.RayError):
            return ray.get(
                self._actor.picture.options(concurrency_group=PICTURE_THREAD).remote(name), timeout=5
            )
        return None

    def close(self) -> None:
        ray.kill(self._actor, no_restart=False)
        self.closed = True

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return ray.get(self._actor.call.remote(method, *arguments), timeout=CALL_TIMEOUT)
        except ray.exceptions.RayError as error:
            raise WorkerLostError(f"Worker {self.name} was lost: {describe(error)}", grace=LEASE) from None


def describe(error: Exception) -> str:
    """One line of one of Ray's long messages."""
    if isinstance(error, ray.exceptions.GetTimeoutError):
        return f"no answer for {CALL_TIMEOUT:g} s."
    if isinstance(error, ray.exceptions.RayTaskError):
        return str(error.cause) if isinstance(error.cause, GpuBgsError) else f"{error.cause!r}."
    if getattr(error, "actor_init_failed", False):
        return str(error).strip().splitlines()[-1]
    return "its process or its node has ended."
