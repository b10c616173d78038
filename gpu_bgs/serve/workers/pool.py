"""Where a site's workers come from."""

import logging
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from gpu_bgs.backends import every_device, get_backend
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.serve.config import Config
from gpu_bgs.serve.workers.remote import Link, RemoteWorker
from gpu_bgs.serve.workers.worker import Worker, WorkerLike, WorkerLostError

log = logging.getLogger(__name__)

_WORTH_WAITING = 10.0
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 30.0
_CAMERAS_PER_GPU_WORKER, _MOST_PER_GPU = 16, 8


def workers_per_gpu(cameras: int, gpus: int) -> int:
    """For `workers = "auto"`. Each brings a core of Python, and costs a CUDA context's memory."""
    return min(math.ceil(cameras / gpus / _CAMERAS_PER_GPU_WORKER), _MOST_PER_GPU)


class Pool(ABC):
    @property
    def problem(self) -> str | None:
        """Why some worker cannot start."""
        return None

    @property
    def starting(self) -> bool:
        """A worker is about to be ready, and cameras do better to wait for it than to move twice."""
        return False

    @property
    def processes(self) -> list[int]:
        """The ids of the server's child processes."""
        return []

    @abstractmethod
    def workers(self, cameras: int) -> list[WorkerLike]:
        """Those that are ready now, for a site with this many cameras. It must not block."""

    def close(self) -> None:  # noqa: B027
        """End the workers that are still starting."""


class ThreadPool(Pool):
    """Workers in this process, for a caller who wants the frames: one for each GPU, or one for the CPU."""

    def __init__(self, config: Config, sinks: Callable[[CameraSettings], list[Sink]]) -> None:
        chosen = get_backend(config.backend, config.threads).name
        devices = every_device(config.backend) if chosen.startswith("cuda") else [chosen]
        self._workers: list[WorkerLike] = [Worker(device, config.threads, sinks) for device in devices]

    def workers(self, cameras: int) -> list[WorkerLike]:
        return self._workers


@dataclass
class _Slot:
    """One place for a worker, through all its restarts."""

    link: Link | None = None
    worker: RemoteWorker | None = None
    failure: str | None = None
    empty_since: float = field(default_factory=time.monotonic)


class RemotePool(Pool):
    """Workers in other processes. One that is closed, or cannot start, is replaced."""

    def __init__(self, cameras: int, patience: float) -> None:
        """Waits up to `patience` seconds, or the first worker to be ready would get every camera."""
        self._slots: list[_Slot] = []
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self.workers(cameras)
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and not all(slot.worker or slot.failure for slot in self._slots):
            time.sleep(0.01)

    @abstractmethod
    def wanted(self, cameras: int) -> int:
        """How many workers a site with this many cameras should have."""

    @abstractmethod
    def launch(self, index: int) -> tuple[Link, str, int | None]:
        """Start a host, without waiting for it. Returns the way to it, and its backend and threads."""

    @property
    def problem(self) -> str | None:
        return next((f"A worker cannot start: {slot.failure}" for slot in self._slots if slot.failure), None)

    @property
    def starting(self) -> bool:
        recent = time.monotonic() - _WORTH_WAITING
        return any(not (slot.worker or slot.failure) and slot.empty_since > recent for slot in self._slots)

    def workers(self, cameras: int) -> list[WorkerLike]:
        for slot in self._slots:
            if slot.worker and slot.worker.closed.is_set():
                slot.worker, slot.empty_since = None, time.monotonic()
                self._fill(slot)
        added = [_Slot() for _ in range(self.wanted(cameras) - len(self._slots))]
        self._slots = self._slots + added
        for slot in added:
            self._fill(slot)
        return [slot.worker for slot in self._slots if slot.worker]

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        for slot in self._slots:
            if slot.link:
                slot.link.kill()

    def _fill(self, slot: _Slot) -> None:
        index = next(index for index, other in enumerate(self._slots) if other is slot)
        threading.Thread(target=self._open, args=(slot, index), name="start worker", daemon=True).start()

    def _open(self, slot: _Slot, index: int) -> None:
        pause, closed = _FIRST_RETRY, self._closed
        while True:
            try:
                with self._lock:
                    if closed.is_set():
                        return
                    slot.link, backend, threads = self.launch(index)
                slot.worker, slot.failure = RemoteWorker(slot.link, backend, threads), None
                return
            except (WorkerLostError, OSError) as error:
                if slot.link:
                    slot.link.kill()
                slot.failure = str(error)
            if closed.wait(pause):
                return
            if pause == _FIRST_RETRY:
                log.error("A worker cannot start: %s", slot.failure)
            pause = min(2 * pause, _LONGEST_RETRY)
