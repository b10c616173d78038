"""The events of one run, from any number of cameras, in a file or on standard output."""

import re
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, cast

from gpu_bgs.events import Event
from gpu_bgs.files import append_whole
from gpu_bgs.pipeline.sinks.event_table import HEADER

_EVENT_START = re.compile(rb'\{"camera": ".*", "type": "\w+", "time": ')


class EventFile:
    """Writes whole lines from any thread. An earlier file stays until the first `write`, even of nothing.

    Args:
        path: None for standard output.
        format: An event's text, with its line break; empty to leave the event out.
        header: What the file begins with.
        append: Add to the earlier file, which has its header.
    """

    def __init__(
        self, path: Path | None, format: Callable[[Event], str], header: str, *, append: bool
    ) -> None:
        self._path, self._format = path, format
        self._header, self._mode = ("", "ab") if append else (header, "wb")
        self._file: BinaryIO | None = None
        self._lock = threading.Lock()

    def write(self, events: Iterable[Event]) -> None:
        with self._lock:
            text, self._header = self._header + "".join(map(self._format, events)), ""
            if self._path:
                self._file = self._file or cast(BinaryIO, self._path.open(self._mode, buffering=0))
                append_whole(self._file, text.encode())
            elif text:
                sys.stdout.write(text)
                sys.stdout.flush()

    def close(self) -> None:
        if self._file:
            self._file.close()


def holds_events(path: Path) -> bool:
    """Whether a file is empty or begins as an event log or table does, so that it is safe to replace."""
    with path.open("rb") as file:
        start = file.read(1 << 16)
    return not start or start.startswith(HEADER.encode()) or bool(_EVENT_START.match(start))
