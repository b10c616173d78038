"""The workers' side of the media folder. They may have no access to it, so they send what to write."""

import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from gpu_bgs.serve.names import safe_name


class NewFile(NamedTuple):
    camera: str
    motion: int
    name: str


class FileData(NamedTuple):
    name: str
    data: bytes
    offset: int | None
    """None if the data replaces the whole file."""


MediaParcel = NewFile | FileData


class SentMedia:
    """One camera's `MediaFiles`. They are named CAMERA/DATE/TIME-ID.SUFFIX, by the local clock."""

    def __init__(self, camera: str, send: Callable[[MediaParcel], None]) -> None:
        self._camera, self._send = camera, send
        self._second = ""
        self._stems: Counter[str] = Counter()

    def create(self, motion: int, suffix: str) -> str:
        if (second := time.strftime("%Y-%m-%d/%H%M%S")) != self._second:
            self._second, self._stems = second, Counter()
        # A recording can give several pieces of one clip in a second.
        self._stems[key := f"{motion}{suffix}"] += 1
        count = f"_{self._stems[key]}" if self._stems[key] > 1 else ""
        name = f"{safe_name(self._camera)}/{second}-{motion}{count}{suffix}"
        self._send(NewFile(self._camera, motion, name))
        return name

    def write(self, name: str, offset: int, data: bytes) -> None:
        self._send(FileData(name, data, offset))

    def replace(self, name: str, data: bytes) -> None:
        self._send(FileData(name, data, None))
