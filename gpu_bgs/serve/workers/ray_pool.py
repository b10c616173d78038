"""Joining a Ray cluster, and keeping one actor for each of its GPUs or shares of CPU."""

import logging
import socket
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import ray

import gpu_bgs
from gpu_bgs.errors import InputError
from gpu_bgs.serve.config import Config
from gpu_bgs.serve.workers.local import WorkerLike
from gpu_bgs.serve.workers.ray_actor import LEASE, PICTURE_THREAD, Actor, RemoteWorker, describe

log = logging.getLogger(__name__)

_CONNECT_TIMEOUT, _JOIN_TIMEOUT = 4.0, 18.0
_FIRST_WORKERS_WAIT = 30.0
_COUNT_NODES_EVERY = 2.0
_RETRY_AFTER = 30.0


@dataclass
class _Slot:
    """An actor through all its restarts: waiting until `open_at`, then `opening`, then with a `worker`."""

    actor: Any = None
    open_at: float = 0.0
    opening: Any = None
    worker: RemoteWorker | None = None
    failure: str | None = None


class RayPool:
    """Ray places the actors and restarts them. Those that find no room wait, and are not counted on."""

    def __init__(self, address: str, config: Config) -> None:
        _join(address)
        on_gpus = config.backend.startswith("cuda") or (
            config.backend == "auto" and ray.cluster_resources().get("GPU", 0) > 0
        )
        threads = config.threads or 1
        self._resource, self._share = ("GPU", 1) if on_gpus else ("CPU", threads)
        self._settings = ("cuda" if on_gpus else config.backend, threads, gpu_bgs.__version__)
        self._actor_class = ray.remote(
            num_gpus=int(on_gpus),
            num_cpus=0 if on_gpus else threads,
            max_restarts=-1,
            concurrency_groups={PICTURE_THREAD: 1},
            scheduling_strategy="SPREAD",
        )(Actor)
        self._slots: list[_Slot] = []
        self._count_nodes_at = 0.0
        # Or the first worker to be ready would get every camera, only to hand most of them on.
        deadline = time.monotonic() + _FIRST_WORKERS_WAIT
        while len(self.workers(len(config.cameras))) < len(self._slots) and time.monotonic() < deadline:
            time.sleep(0.1)

    @property
    def problem(self) -> str | None:
        return next((slot.failure for slot in self._slots if slot.failure), None)

    def workers(self, cameras: int) -> list[WorkerLike]:
        now = time.monotonic()
        if now >= self._count_nodes_at:
            self._count_nodes_at = now + _COUNT_NODES_EVERY
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            room = sum(int(node.get(self._resource, 0) // self._share) for node in nodes)
            self._slots += [_Slot() for _ in range(min(room, cameras) - len(self._slots))]
        for slot in self._slots:
            self._advance(slot, now)
        return [slot.worker for slot in self._slots if slot.worker]

    def _advance(self, slot: _Slot, now: float) -> None:
        if slot.worker:
            if slot.worker.closed:
                # Late enough not to reach the life that is ending, and in time to get its cameras back.
                slot.worker, slot.open_at = None, now + LEASE / 3
        elif slot.opening is None:
            if now >= slot.open_at:
                slot.actor = slot.actor or self._actor_class.remote()
                slot.opening = slot.actor.open.options(max_task_retries=-1).remote(*self._settings)
        elif ray.wait([slot.opening], timeout=0)[0]:
            opened, slot.opening = slot.opening, None
            try:
                slot.worker, slot.failure = RemoteWorker(slot.actor, ray.get(opened)), None
            except ray.exceptions.RayError as error:
                if not slot.failure:
                    log.error("A worker cannot start: %s", describe(error))
                slot.failure = f"A worker cannot start: {describe(error)}"
                ray.kill(slot.actor)
                slot.actor, slot.open_at = None, now + _RETRY_AFTER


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
