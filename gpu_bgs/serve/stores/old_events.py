"""Reading an event log back, for the events that the history does not have yet."""

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path

from gpu_bgs.events import Event, to_json_line
from gpu_bgs.video.addresses import redact

_TAIL = 1 << 23
# A smaller time is not a date, but seconds into a recording.
_EARLIEST_DATE = 1e9


class LogReader:
    """The log as it is now. Lines that are added later, or a rotation, do not affect it."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        status = os.fstat(self._file.fileno())
        self._size, self._modified = status.st_size, status.st_mtime

    def skip_past(self, line: str) -> bool:
        """Go on after this line if it is near the log's end, or else from the beginning. Whether it was."""
        start = self._file.seek(max(self._size - _TAIL, 0))
        before, found, _ = self._file.read(self._size - start).rpartition(line.encode() + b"\n")
        is_found = bool(line and found)
        self._file.seek(start + len(before) + len(found) if is_found else 0)
        return is_found

    def __iter__(self) -> Iterator[tuple[Event, str, float]]:
        """Each event, its line, and the Unix time by which it was logged. Other lines are passed over."""
        position = self._file.tell()
        for data in self._file:
            if position >= self._size:
                return
            position += len(data)
            try:
                line = data.decode().lstrip("\ufeff").strip()
                event = json.loads(line)
                names, time = (event["camera"], event["type"]), event["time"]
                is_event = all(name.isprintable() for name in names) and math.isfinite(time)
            except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
                continue
            if is_event:
                yield (
                    *_without_secrets(event, line),
                    time if _EARLIEST_DATE < time < self._modified else self._modified,
                )

    def close(self) -> None:
        self._file.close()


def _without_secrets(event: Event, line: str) -> tuple[Event, str]:
    """Release 0.1.0 logged a camera's path and query in `reason`, and the history is served over HTTP."""
    reason = event.get("reason")
    if not isinstance(reason, str) or redact(reason) == reason:
        return event, line
    # `redact` hides all that follows an address, so the cause after the last colon is taken apart from it.
    event = event | {"reason": ": ".join(map(redact, reason.rsplit(": ", 1)))}
    return event, to_json_line(event).rstrip()
