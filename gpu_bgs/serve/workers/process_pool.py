"""Worker processes on this machine. Each has an interpreter of its own, and fails alone."""

import math

from gpu_bgs.backends import every_device
from gpu_bgs.backends.threads import available_cores
from gpu_bgs.errors import BackendError
from gpu_bgs.serve.config import Config
from gpu_bgs.serve.workers.pool import RemotePool, workers_per_gpu
from gpu_bgs.serve.workers.process import ProcessLink
from gpu_bgs.serve.workers.remote import Link

_CAMERAS_PER_CPU_WORKER = 4
"""With fewer, an interpreter's memory would outweigh its cameras'."""


class ProcessPool(RemotePool):
    def __init__(self, config: Config) -> None:
        self._config, self._cores = config, available_cores()
        self._devices = every_device(config.backend)
        super().__init__(len(config.cameras), patience=math.inf)
        if config.backend == "auto" and self._devices != ["auto"] and self._all_failed():
            self.close()  # No GPU works. Left to choose, each worker warns of that and takes the CPU.
            self._devices = ["auto"]
            super().__init__(len(config.cameras), patience=math.inf)
        if self._all_failed():
            self.close()
            raise BackendError(self._slots[0].failure)

    @property
    def processes(self) -> list[int]:
        return [slot.link.process.pid for slot in self._slots if isinstance(slot.link, ProcessLink)]

    def _all_failed(self) -> bool:
        return not any(slot.worker for slot in self._slots)

    def wanted(self, cameras: int) -> int:
        config, devices = self._config, len(self._devices)
        if config.workers:
            each = config.workers
        elif self._devices[0].startswith("cuda"):
            each = min(workers_per_gpu(cameras, devices), self._cores // devices)
        else:
            each = min(math.ceil(cameras / _CAMERAS_PER_CPU_WORKER), self._cores // (config.threads or 1))
        return min(max(each, 1) * devices, cameras)

    def launch(self, index: int) -> tuple[Link, str, int | None]:
        threads = self._config.threads or max(self._cores // len(self._slots), 1)
        return ProcessLink(), self._devices[index % len(self._devices)], threads
