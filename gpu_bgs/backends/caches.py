"""Where compiled kernels are kept between runs."""

import os
import tempfile
from functools import cache
from pathlib import Path


@cache
def cache_folder() -> Path:
    """Return the folder of the `cpu` backend's libraries: `GPU_BGS_CACHE`, or the user's cache."""
    if named := os.environ.get("GPU_BGS_CACHE"):
        return _writable(Path(named).absolute())
    import platformdirs

    return _writable(platformdirs.user_cache_path("gpu_bgs"))


def prepare_cupys_cache() -> None:
    """Importing CuPy fails if it cannot make its cache, as in a service with a read-only home."""
    # `Path.expanduser` raises for a user who has no home, as in many containers.
    wanted = Path(os.environ.get("CUPY_CACHE_DIR") or os.path.expanduser("~/.cupy/kernel_cache"))  # noqa: PTH111
    if (folder := _writable(wanted)) != wanted:
        os.environ["CUPY_CACHE_DIR"] = str(folder)


def _writable(folder: Path) -> Path:
    """Return `folder` or, if that is read-only, a folder for this process alone."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        # Not a fixed name in /tmp: another user could plant a library there.
        return Path(_private_folder().name)
    return folder


@cache
def _private_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="gpu_bgs-")
