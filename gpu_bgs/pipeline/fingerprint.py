"""Recognising a recording, so that it goes on where it stopped and another in its place starts afresh."""

import hashlib
from contextlib import suppress
from pathlib import Path

from gpu_bgs.video.stills import list_files

_HEAD = 1 << 20


def fingerprint(source: str, earlier: str = "") -> str:
    """The length and hash of a file's beginning, or of a folder's first image; empty for other sources.

    With an `earlier` fingerprint, no more bytes count than did then, so a file that has grown keeps it.
    """
    with suppress(OSError, IndexError):
        path = list_files(Path(source))[0] if Path(source).is_dir() else Path(source)
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(int(earlier.partition(":")[0] or _HEAD))
            return f"{len(head)}:{hashlib.sha256(head).hexdigest()}"
    return ""
