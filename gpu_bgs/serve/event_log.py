"""The file of events: JSON lines, appended whole or not at all."""

import json
import logging
import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from gpu_bgs.errors import InputError
from gpu_bgs.files import append_whole

log = logging.getLogger(__name__)

BACKLOG = 100_000
"""Lines kept in memory while the disk is full."""

_LINE_START = b'{"camera": '
_LONGEST_LINE = 1 << 20


class EventLog:
    """Appends lines to a file.

    The file is opened for each write, so it can be rotated or deleted at any time. Lines that cannot be
    written wait in memory, and `problem` says why.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None
        self.lost = 0
        self._waiting: deque[str] = deque()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()
            if path.is_file():
                _end_last_line(path)
        except OSError as error:
            raise InputError(f"events: cannot write to {path}: {error.strerror}.") from None

    def append(self, lines: Iterable[str] = ()) -> None:
        """Write the lines that are waiting, then `lines`."""
        self._waiting.extend(lines)
        while len(self._waiting) > BACKLOG:
            self._waiting.pop()
            self.lost += 1
        try:
            if self._waiting:
                self._write_waiting()
        except OSError as error:
            if self.problem is None:
                log.error("Cannot write events to %s: %s. They wait in memory.", self.path, error.strerror)
            self.problem = f"Cannot write events: {error.strerror}."
        else:
            if self.problem is not None:
                log.warning("Events are written to %s again; %d were lost.", self.path, self.lost)
            self.problem = None

    def complete(self, lines: list[str]) -> None:
        """Write the rest of `lines`, which a killed server was about to write and may have begun."""
        if lines and self.path.is_file():
            with self.path.open("rb") as file:
                last = b"".join(_tail(file).splitlines(keepends=True)[-1:]).decode(errors="replace")
            lines = lines[lines.index(last) + 1 :] if last in lines else lines
        self.append(lines)

    def close(self) -> None:
        """Write what is waiting, or failing that put it in the program's log."""
        self.append()
        for line in self._waiting:
            log.error("Event not written: %s", line.rstrip())

    def _write_waiting(self) -> None:
        with self.path.open("ab", buffering=0) as file:
            while self._waiting:
                append_whole(file, self._waiting[0].encode())
                self._waiting.popleft()


def _tail(file: BinaryIO) -> bytes:
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_LINE, 0))
    return file.read()


def _end_last_line(path: Path) -> None:
    """Drop an event that a power cut left half written. Any other last line is kept, and ended."""
    with path.open("r+b") as file:
        tail = _tail(file).rpartition(b"\n")[2]
        if not tail:
            return
        try:
            json.loads(tail)
        except ValueError:
            if _LINE_START.startswith(tail[: len(_LINE_START)]):
                file.truncate(file.tell() - len(tail))
                return
        file.write(b"\n")
