"""Writing files so that a full disk or a kill never leaves half of something."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str], *, sync: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has succeeded. Errors name `path`.

    With `sync` the data reaches the disk first, so that it also survives a power cut.
    """
    target = Path(path).resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def append_whole(file: BinaryIO, data: bytes) -> None:
    """Add all of `data` to an unbuffered file, or none of it. Errors name the file."""
    written = 0
    try:
        while written < len(data):
            written += file.write(data[written:])
    except OSError as error:
        if written:
            with suppress(OSError):  # A pipe cannot take anything back.
                file.truncate(file.seek(-written, os.SEEK_CUR))
        raise OSError(error.errno, error.strerror, os.fspath(file.name)) from None


def nearest_existing(path: Path) -> Path:
    """The path itself, or the folder that it will be made in."""
    return next(place for place in (path, *path.absolute().parents) if place.exists())
