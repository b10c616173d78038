"""Workers as actors on a Ray cluster that exists already."""

import logging
import math
import socket
import threading
import time
from concurrent.futures import Future
from urllib.parse import urlsplit

import ray

from gpu_bgs.errors import InputError
from gpu_bgs.serve.config import Config
from gpu_bgs.serve.workers.pool import RemotePool, workers_per_gpu
from gpu_bgs.serve.workers.ray_actor import Actor, ActorLink
from gpu_bgs.serve.workers.remote import Link

_CONNECT_TIMEOUT, _JOIN_TIMEOUT = 4.0, 18.0
_FIRST_WORKERS_WAIT = 30.0
_COUNT_NODES_EVERY = 2.0


class RayPool(RemotePool):
    """Ray places the actors. Those that find no room wait, and are not counted on."""

    def __init__(self, address: str, config: Config) -> None:
        _join(address)
        gpus = int(ray.cluster_resources().get("GPU", 0))
        self._on_gpus = config.backend.startswith("cuda") or (config.backend == "auto" and gpus > 0)
        self._config, self._threads = config, config.threads or 1
        self._per_gpu = config.workers or workers_per_gpu(len(config.cameras), max(gpus, 1))
        self._actor_class = ray.remote(
            # Ray counts in ten-thousandths, and a share rounded up would leave the last one no room.
            num_gpus=10_000 // self._per_gpu / 10_000 if self._on_gpus else 0,
            num_cpus=0 if self._on_gpus else self._threads,
            scheduling_strategy="SPREAD",
        )(Actor)
        self._room, self._count_nodes_at = 0, 0.0
        super().__init__(len(config.cameras), _FIRST_WORKERS_WAIT)

    def wanted(self, cameras: int) -> int:
        if (now := time.monotonic()) >= self._count_nodes_at:
            self._count_nodes_at = now + _COUNT_NODES_EVERY
            self._room = sum(self._room_on(node["Resources"]) for node in ray.nodes() if node["Alive"])
        return min(self._room, cameras)

    def launch(self, index: int) -> tuple[Link, str, int | None]:
        backend = "cuda" if self._on_gpus else self._config.backend
        return ActorLink(self._actor_class.remote()), backend, self._threads

    def _room_on(self, node: dict[str, float]) -> int:
        if self._on_gpus:
            return int(node.get("GPU", 0)) * self._per_gpu
        return int(min(node.get("CPU", 0) // self._threads, self._config.workers or math.inf))


def _join(address: str) -> None:
    """Only a host and a port will do: given anything else, Ray may start a cluster of its own."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or parts.netloc != address:
        raise InputError(
            f"--ray takes a running cluster's HOST:PORT, such as 10.0.0.5:6379, got {address!r}."
        )

    # Ray would retry a wrong address for many minutes, and cannot be interrupted meanwhile.
    joined: Future[None] = Future()

    def join() -> None:
        try:
            socket.create_connection((host, port), _CONNECT_TIMEOUT).close()
            ray.init(address, logging_level=logging.ERROR)
            joined.set_result(None)
        except Exception as error:
            joined.set_exception(error)

    threading.Thread(target=join, name="join ray", daemon=True).start()
    try:
        joined.result(_JOIN_TIMEOUT)
    except Exception as error:
        cause = (
            getattr(error, "strerror", None) or str(error).strip().partition("\n")[0] or "no answer in time"
        )
        raise InputError(
            f"Cannot join a Ray cluster at {address}: {cause.rstrip('.')}.\n"
            "Run this on one of its nodes, with the address that `ray start --head` printed and its token."
        ) from None
