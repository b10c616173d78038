"""Compiling a camera's kernels before its first frame needs them."""

import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from gpu_bgs.errors import GpuBgsError
from gpu_bgs.options import Options
from gpu_bgs.subtractor import BackgroundSubtractor


class KernelWarmUp:
    """Runs each new kind of frame through a spare model, in the thread of the reader that met it.

    On a machine's first run that compiles for seconds. In the thread that analyses all the cameras it would
    hold up every one; here, only the cameras of that kind wait.
    """

    def __init__(self, backend: str, threads: int | None) -> None:
        self._backend, self._threads = backend, threads
        self._locks: dict[Hashable, threading.Lock] = {}
        self._done: set[Hashable] = set()

    def run(self, options: Options, pixels: Any, layout: Hashable) -> None:
        given = options.as_dict() | {"max_fps": None}
        kind = layout, *(option for option in given.items() if isinstance(option[1], str | int | float))
        # The camera's own model meets the same error, and reports it.
        with self._locks.setdefault(kind, threading.Lock()), suppress(GpuBgsError, MemoryError):
            if kind not in self._done:
                self._done.add(kind)
                spare = BackgroundSubtractor(
                    backend=self._backend, threads=self._threads, background=pixels, **given
                )
                _ = spare.detect(pixels).mask  # Its kernel is compiled when it is first read.
