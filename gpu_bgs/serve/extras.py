"""The optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager

from gpu_bgs.errors import GpuBgsError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into an error with the remedy."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f'Run: pip install "gpu-bgs[{extra}]"'
        raise GpuBgsError(f"The package {error.name} is missing. {remedy}") from None
