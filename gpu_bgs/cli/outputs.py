"""The rule for every command: no output replaces an input, or mixes with an earlier run's."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path

from gpu_bgs.errors import InputError
from gpu_bgs.files import nearest_existing


def prepare_outputs(
    inputs: Iterable[str | Path],
    *,
    files: Iterable[Path | None] = (),
    folders: Iterable[Path | None] = (),
    resuming: bool = False,
    advice: str = "",
) -> None:
    """Check a command's outputs before any work is done, then create the folders that they need.

    An output file may replace an earlier one. An output folder must be new or empty, unless the command is
    `resuming` the run that filled it; `advice` is added to that error. `None` is skipped.
    """
    files, folders = [path for path in files if path], [path for path in folders if path]
    read = {_identity(Path(path)) for path in inputs}
    written: set[object] = set()
    for path in files + folders:
        identity = _identity(path)
        if identity in read:
            raise InputError(f"{path} is an input, and cannot also be an output. Choose another path.")
        if identity in written:
            raise InputError(f"{path} is named for two outputs. Give each its own path.")
        written.add(identity)
        _check_writable(path)
    for path in files:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
    for path in folders:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Give the name of a new or empty folder.")
        if not resuming and path.exists() and any(not entry.name.startswith(".") for entry in path.iterdir()):
            problem = f"{path} is not empty, and the results would mix. Empty it, or choose another."
            raise InputError(problem + advice)
    for folder in [path.parent for path in files] + folders:
        folder.mkdir(parents=True, exist_ok=True)


def _identity(path: Path) -> object:
    """Equal for two names of one file, through links too."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _check_writable(path: Path) -> None:
    existing = nearest_existing(path)
    if not os.access(existing, os.W_OK):
        raise PermissionError(errno.EACCES, "Cannot be written to", str(existing))
