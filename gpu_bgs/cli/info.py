"""`gpu-bgs info`."""

import platform
from importlib import metadata

import gpu_bgs
from gpu_bgs.errors import BackendError

_PACKAGES = ("numpy", "opencv", "av", "cupy", "nvidia-cuda-nvrtc", "ziglang", "ray")


def info() -> None:
    """Show versions, GPUs, compilers, and the backend that "auto" picks and why."""
    from gpu_bgs.backends import get_backend, gpu_count
    from gpu_bgs.backends.caches import cache_folder

    _show("Versions", {"gpu-bgs": gpu_bgs.__version__, "Python": platform.python_version()} | _versions())
    backends, usable = {}, []
    for name in [*([f"cuda:{index}" for index in range(gpu_count())] or ["cuda"]), "cpu", "numpy"]:
        try:
            backends[name] = get_backend(name).description
            usable.append(name)
        except BackendError as error:
            backends[name] = f"cannot run: {error}"
    choice = next(name for name in usable if name in ("cuda:0", "cpu", "numpy"))
    backends["auto"] = f"{choice}, the first of cuda, cpu and numpy that can run"
    _show("Backends", backends)
    _show("Machine", {"system": platform.platform(), "kernel cache": str(cache_folder())})


def _versions() -> dict[str, str]:
    """From the packages' metadata, since importing them is slow. CuPy and OpenCV come under many names."""
    return {
        package.name: package.version
        for package in sorted(metadata.distributions(), key=lambda package: str(package.name))
        if f"{package.name}-".lower().replace("_", "-").startswith(tuple(f"{name}-" for name in _PACKAGES))
    }


def _show(title: str, rows: dict[str, str]) -> None:
    print(title)
    width = max(map(len, rows))
    for name, value in rows.items():
        print(f"  {name:{width}}  {value}")
