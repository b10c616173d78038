"""Compiling a camera's kernels before its worker needs them."""

import threading
from collections.abc import Hashable
from typing import Any

from gpu_bgs.options import Options
from gpu_bgs.subtractor import BackgroundSubtractor


class Rehearsal:
    """Runs each new kind of frame through a spare model.

    On a machine's first run that compiles for seconds. In the worker's own thread it would hold up every
    other camera; in a reader's, only the cameras of that kind wait.
    """

    def __init__(self, backend: str, threads: int | None) -> None:
        self.backend, self._threads = backend, threads
        self._locks: dict[Hashable, threading.Lock] = {}
        self._done: set[Hashable] = set()

    def run(self, options: Options, image: Any) -> None:
        plain = options.as_dict() | {"zones": None, "exclude": None, "max_fps": None}
        kind = image.shape, image.dtype, *plain.values()
        with self._locks.setdefault(kind, threading.Lock()):
            if kind not in self._done:
                self._done.add(kind)
                spare = BackgroundSubtractor(
                    backend=self.backend, threads=self._threads, background=image, **plain
                )
                spare.detect(image)
