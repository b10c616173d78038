"""Where a site's workers come from."""

from typing import Protocol

from gpu_bgs.backends import get_backend, gpu_count
from gpu_bgs.serve.config import Config
from gpu_bgs.serve.workers.local import Worker, WorkerLike


class Pool(Protocol):
    @property
    def problem(self) -> str | None:
        """Why some worker cannot start."""

    def workers(self, cameras: int) -> list[WorkerLike]:
        """Those that are ready now, for a site with this many cameras. It must not block."""


class LocalPool:
    """One worker for each visible GPU, or one for the CPU."""

    problem = None

    def __init__(self, config: Config) -> None:
        names = [get_backend(config.backend, config.threads).name]
        if names[0].startswith("cuda") and config.backend in ("auto", "cuda"):
            names = [f"cuda:{index}" for index in range(gpu_count())]
        self._workers: list[WorkerLike] = [Worker(name, config.threads) for name in names]

    def workers(self, cameras: int) -> list[WorkerLike]:
        return self._workers
