"""The events of one run, from any number of cameras, in a file or on standard output."""

import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from gpu_bgs.events import Event, to_json_line
from gpu_bgs.files import append_whole


class EventFile:
    """Writes whole lines from any thread. An earlier file stays until the first `write`, even of nothing.

    Args:
        path: None for standard output.
        format: An event's text, with its line break; empty to leave the event out.
        header: What the file begins with.
    """

    def __init__(
        self, path: Path | None, format: Callable[[Event], str] = to_json_line, header: str = ""
    ) -> None:
        self._path, self._format, self._header = path, format, header
        self._file: BinaryIO | None = None
        self._lock = threading.Lock()

    def write(self, events: Iterable[Event]) -> None:
        with self._lock:
            text, self._header = self._header + "".join(map(self._format, events)), ""
            if self._path:
                self._file = self._file or self._path.open("wb", buffering=0)
                append_whole(self._file, text.encode())
            elif text:
                sys.stdout.write(text)
                sys.stdout.flush()

    def close(self) -> None:
        if self._file:
            self._file.close()


def holds_events(path: Path) -> bool:
    """Whether a file is empty or begins with an event's line, so that it is safe to replace."""
    with path.open("rb") as file:
        return b'{"camera": '.startswith(file.read(11))
