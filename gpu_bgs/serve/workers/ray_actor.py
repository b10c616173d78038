"""A worker's Ray actor, and the calls to it."""

import math
import os
import threading
import time
from typing import Any

import ray

from gpu_bgs.serve.workers.remote import Answer, WorkerHost

CALL_TIMEOUT = 30.0
LEASE = 10.0
"""An actor that hears nothing for this long ends itself. So after this wait its cameras can run elsewhere,
even if it was only cut off from the server."""


class Actor:
    def __init__(self) -> None:
        self._host, self._expires = WorkerHost(), math.inf
        threading.Thread(target=self._guard_lease, name="lease", daemon=True).start()

    def call(self, method: str, *arguments: Any) -> Answer:
        if method == "open":  # It has no cameras yet, and the server may still be waiting for other actors.
            return self._host.call(method, *arguments)
        self._expires = time.monotonic() + CALL_TIMEOUT
        answer = self._host.call(method, *arguments)
        self._expires = time.monotonic() + LEASE
        return answer

    def _guard_lease(self) -> None:
        while (left := self._expires - time.monotonic()) > 0:
            time.sleep(min(left, 1))
        os._exit(1)


class ActorLink:
    timeout = CALL_TIMEOUT
    open_timeout: float | None = None  # An actor waits until a node has room for it.
    grace = LEASE

    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def call(self, method: str, arguments: tuple[Any, ...], timeout: float | None) -> Answer:
        try:
            return ray.get(self._actor.call.remote(method, *arguments), timeout=timeout)
        except ray.exceptions.GetTimeoutError:
            raise TimeoutError from None
        except ray.exceptions.RayError as error:
            # Ray's messages are long tracebacks, whose last line has the cause.
            cause = str(error).strip().splitlines()[-1] if getattr(error, "actor_init_failed", False) else ""
            raise ConnectionError(cause or "its process or its node has ended.") from None

    def kill(self) -> None:
        ray.kill(self._actor)
