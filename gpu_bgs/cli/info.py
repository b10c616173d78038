"""`gpu-bgs info`."""

import gpu_bgs


def info() -> None:
    """Show versions, GPUs, compilers, and the backend that "auto" picks."""
    print(f"gpu-bgs {gpu_bgs.__version__}")
