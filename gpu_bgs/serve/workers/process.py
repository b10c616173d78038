"""A worker's process on this machine, and the socket to it."""

import os
import pickle
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

from gpu_bgs.serve.workers.remote import Answer, WorkerHost

# Once it has freed a frame, glibc serves frames from heaps that seldom shrink, one for each camera's thread.
# Fixed limits keep them in mappings of their own, which are returned when freed and untouched until used.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(500 << 10), "MALLOC_TRIM_THRESHOLD_": str(4 << 20)}


class ProcessLink:
    """Not `multiprocessing`, whose pipes wait for ever if the other side freezes in mid-message."""

    timeout = 15.0
    open_timeout: float | None = 300.0
    grace = 0.0

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._answers = self._socket.makefile("rb")
        with theirs:
            # In a process group of its own, Ctrl-C does not reach it: the server must save its models.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                env=_ALLOCATOR | dict(os.environ) | {"PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,
            )

    def call(self, method: str, arguments: tuple[Any, ...], timeout: float | None) -> Answer:
        try:
            self._socket.settimeout(timeout)
            self._socket.sendall(pickle.dumps((method, *arguments)))
            return pickle.load(self._answers)
        except TimeoutError:
            raise
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise ConnectionError("its process has ended.") from None

    def kill(self) -> None:
        self.process.kill()
        with suppress(subprocess.TimeoutExpired):  # A process that is stuck in a driver cannot end.
            self.process.wait(self.timeout)
            self._answers.close()
            self._socket.close()


def _answer_calls() -> None:
    """Until the server has gone."""
    # A service manager signals every process of the service.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    host, server = WorkerHost(), socket.socket(fileno=sys.stdin.fileno())
    calls = server.makefile("rb")
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        while True:
            server.sendall(pickle.dumps(host.call(*pickle.load(calls))))
    os._exit(0)  # Readers may be waiting for a frozen camera.


if __name__ == "__main__":
    _answer_calls()
