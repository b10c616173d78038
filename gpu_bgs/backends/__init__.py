"""Chooses where the kernels run."""

import importlib.util
import logging
import re
import shutil
import warnings
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from gpu_bgs.backends.base import Backend, gpu_view, on_gpu, to_host
from gpu_bgs.backends.caches import prepare_cupys_cache
from gpu_bgs.backends.reference import NumpyBackend
from gpu_bgs.errors import BackendError, InputError

__all__ = [
    "Backend",
    "backend_for",
    "check_backend_name",
    "every_device",
    "get_backend",
    "gpu_count",
    "gpu_view",
    "on_gpu",
    "to_host",
]

_log = logging.getLogger("gpu_bgs")
_CUDA_REMEDY = "Install the `cuda12` or `cuda13` extra to match the NVIDIA driver"


def get_backend(name: str | Backend = "auto", threads: int | None = None) -> Backend:
    """Return the backend `"cuda"`, `"cuda:N"`, `"cpu"` or `"numpy"`, or with `"auto"` the first that runs.

    `threads` limits the `cpu` backend; by default it uses every core that the process may.
    """
    if isinstance(name, Backend):
        return name
    check_backend_name(name)
    if threads is not None and (isinstance(threads, bool) or not isinstance(threads, int) or threads < 1):
        raise InputError(f"threads must be a whole number of at least 1, got {threads!r}.")
    if name.startswith("cuda"):
        return _cuda(int(name.partition(":")[2] or 0))
    return _automatic(threads) if name == "auto" else _cpu(threads) if name == "cpu" else _numpy()


def check_backend_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"auto|cpu|numpy|cuda(:\d+)?", name):
        raise InputError(f"backend must be auto, cuda, cuda:N, cpu or numpy, got {name!r}.")


def every_device(name: str) -> list[str]:
    """The backends to spread cameras over: for `"auto"` and `"cuda"` each visible GPU. It opens none."""
    gpus = gpu_count() if name in ("auto", "cuda") else 0
    return [f"cuda:{index}" for index in range(gpus)] or [name]


def backend_for(name: str | Backend, threads: int | None, inputs: Iterable[Any]) -> Backend:
    """As `get_backend`, but `"auto"` and `"cuda"` mean the GPU that the inputs are on, if any."""
    if name in ("auto", "cuda") and (array := next(filter(on_gpu, inputs), None)) is not None:
        name = f"cuda:{array.__dlpack_device__()[1]}"
    return get_backend(name, threads)


def gpu_count() -> int:
    """Return the number of GPUs that CuPy sees; 0 without CuPy or a driver."""
    try:
        return _count_gpus() if _has_driver() else 0
    except BackendError:
        return 0


def _has_driver() -> bool:
    """Importing CuPy takes most of a second; this tells at once whether it is worth it."""
    return Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi") is not None


def _count_gpus() -> int:
    try:
        if importlib.util.find_spec("cupy"):
            prepare_cupys_cache()
        import cupy

        return int(cupy.cuda.runtime.getDeviceCount())
    except ImportError as error:
        raise BackendError(f"A GPU needs CuPy ({str(error).strip()[:80]}). {_CUDA_REMEDY}.") from error
    except RuntimeError as error:
        raise BackendError(
            f"No GPU can be used ({error}). Check `nvidia-smi`, or pass backend='cpu'."
        ) from error


@cache
def _cuda(device: int) -> Backend:
    if device >= (count := _count_gpus()):
        raise BackendError(f"There is no GPU {device}: {count} are visible. Check CUDA_VISIBLE_DEVICES.")
    from gpu_bgs.backends.cuda import CudaBackend

    try:
        return CudaBackend(device)
    except Exception as error:  # CuPy's compile, runtime and driver errors share no base
        raise BackendError(f"CuPy cannot run on GPU {device} ({error}). {_CUDA_REMEDY}.") from error


@cache
def _cpu(threads: int | None) -> Backend:
    from gpu_bgs.backends.host import HostBackend

    return HostBackend(threads)


_numpy = cache(NumpyBackend)


@cache
def _automatic(threads: int | None) -> Backend:
    backend = None
    if _has_driver():
        try:
            backend = _cuda(0)
        except BackendError as error:
            warnings.warn(f"gpu_bgs is not using this machine's GPU. {error}", RuntimeWarning, stacklevel=4)
    try:
        backend = backend or _cpu(threads)
    except BackendError as error:
        warnings.warn(f"gpu_bgs is running on NumPy, which is slow. {error}", RuntimeWarning, stacklevel=4)
        backend = _numpy()
    _log.info("Using the %s backend (%s)", backend.name, backend.description)
    return backend
