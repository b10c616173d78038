"""What a backend runs: a kernel, one image's arguments for it, and the size to cover."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpu_bgs.backends.kernel_source import Layout, job_layout

Array: TypeAlias = Any
"""A NumPy array, or a CuPy array on the `cuda` backend."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """One specialisation of a stage. Backends cache by identity, so make each one once (`functools.cache`).

    Attributes:
        reference: The NumPy twin. It has the kernel's name, and takes the job and the defines that it
            needs, as lower-case keywords.
        file: The source, relative to `kernels/`.
        defines: Compile-time parameters.
        gpu_tile, host_tile: The positions that one block owns, as width and height.
        threads: Threads in a CUDA block.
        passes: The entry points, if the stage takes several launches. By default, the twin's name.
        scratch: Fields whose content is private to the passes, and so not compared with the twin.
    """

    reference: Callable[..., None]
    file: str
    defines: dict[str, int | str] = field(default_factory=dict)
    gpu_tile: tuple[int, int] = (32, 8)
    host_tile: tuple[int, int] = (128, 16)
    threads: int = 256
    passes: tuple[str, ...] = ()
    scratch: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.reference.__name__

    @cached_property
    def entries(self) -> tuple[str, ...]:
        return self.passes or (self.name,)

    @cached_property
    def layout(self) -> Layout:
        return job_layout(self.file, self.entries[0])

    def flags(self, tile: tuple[int, int]) -> tuple[str, ...]:
        """Return the compiler's `-D` options for blocks of this size."""
        size = ctypes.sizeof(self.layout.record)
        defines = {"TILE_W": tile[0], "TILE_H": tile[1], "THREADS": self.threads, "JOB_BYTES": size}
        return tuple(f"-D{name}={value}" for name, value in (defines | self.defines).items())


def has_whole_rows(array: Array) -> bool:
    """Tell whether each row of an image or plane is contiguous, whatever lies between the rows."""
    pitch, *inner = array.strides
    if pitch < 0 or pitch * array.shape[0] >= 2**31:  # kernels find a row with 32-bit arithmetic
        return False
    if array.ndim == 3 and array.shape[2] > 1:
        return inner == [array.shape[2] * array.itemsize, array.itemsize]
    return inner[0] == array.itemsize


class Job:
    """One image's arguments: the fields of a kernel's struct, as attributes.

    A kernel sees bare pointers, so each assignment is checked here. It is also written to `record`, the
    struct itself: a job that is kept costs nothing per frame but the fields that change. Fields start as
    zero or None. A pointer that has a NAME_pitch field takes padded rows, and sets that field itself.
    """

    layout: Layout
    record: ctypes.Structure
    fields: dict[str, Any]
    cache: dict[Any, Any]
    """A backend's place for what it has worked out about this job's launch."""

    def __init__(self, kernel: Kernel, **fields: Any) -> None:
        layout = kernel.layout
        names = [name for name, *_ in layout.record._fields_ if name not in layout.pitches.values()]
        blank = {name: None if name in layout.pointers else 0 for name in names}
        vars(self).update(layout=layout, record=layout.record(), fields=blank, cache={})
        for name, value in fields.items():
            setattr(self, name, value)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["fields"][name]
        except KeyError:
            raise AttributeError(f"the job has no field {name!r}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.fields:
            raise AttributeError(f"{self.layout.record.__name__} has no field {name!r}")
        if name in self.layout.pointers and value is not None:
            dtype = self.layout.pointers[name]
            pitch = self.layout.pitches.get(name)
            is_dense = value.flags.c_contiguous or (pitch and has_whole_rows(value))
            if not is_dense or (dtype is not None and value.dtype != dtype):
                raise TypeError(f"{self.layout.record.__name__}.{name} takes a contiguous array of {dtype}")
            if pitch:
                setattr(self.record, pitch, value.strides[0])
            setattr(self.record, name, value.ctypes.data if isinstance(value, np.ndarray) else value.data.ptr)
        else:
            setattr(self.record, name, value)
        self.fields[name] = value


class Launch(NamedTuple):
    """A kernel over `width` x `height` positions. The default is a single block."""

    kernel: Kernel
    job: Job
    width: int = 1
    height: int = 1

    def grid(self, tile: tuple[int, int]) -> tuple[int, int]:
        """Return the columns and rows of blocks, having checked that the job is the kernel's."""
        if self.job.layout is not self.kernel.layout:
            raise TypeError(f"{self.kernel.name} does not take a {self.job.layout.record.__name__}")
        return -(-self.width // tile[0]), -(-self.height // tile[1])


Plan: TypeAlias = Sequence[Launch]
"""The launches for one image, in order. The plans of one batch are independent of each other."""
