"""What every backend offers. The defaults are those of a backend whose memory is the host's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from gpu_bgs.backends.launch import Array, Plan, has_whole_rows
from gpu_bgs.errors import InputError

_DLPACK_CUDA = (2, 13)  # device memory, managed memory

Start: TypeAlias = Callable[[], list[Callable[[], Array]]]
"""Runs or queues some work, and returns a function for each result that waits for it."""


def on_gpu(array: Any) -> bool:
    """Tell whether an array of any library lives in GPU memory."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return False
    return array.__dlpack_device__()[0] in _DLPACK_CUDA


def _detached(array: Any) -> Any:
    """PyTorch exports no tensor that records gradients."""
    return array.detach() if getattr(array, "requires_grad", False) else array


def gpu_view(array: Any) -> Array:
    """Return any library's GPU array as a CuPy array that the current stream may read."""
    import cupy

    try:
        return array if isinstance(array, cupy.ndarray) else cupy.from_dlpack(_detached(array))
    except (TypeError, BufferError) as error:
        raise InputError(
            f"CuPy cannot read this {type(array).__name__} of {array.dtype} ({error})."
        ) from error


def to_host(array: Any) -> np.ndarray:
    """Return an array as a NumPy array, copying it only if it is on a GPU."""
    if on_gpu(array):
        from gpu_bgs.backends.cuda_memory import download, on_device

        with on_device(array.__dlpack_device__()[1]):
            return download(gpu_view(array))
    return np.asarray(_detached(array))


class Backend(ABC):
    """Memory, and a way to run kernels on it."""

    name: str
    description: str
    xp: ModuleType = np
    """The array library of this backend's memory."""

    @abstractmethod
    def run(self, plans: Sequence[Plan]) -> None:
        """Run each plan's launches in order. On a GPU they are only queued."""

    def prepare(self, plan: Plan) -> None:  # noqa: B027
        """Compile a plan's kernels now, so that running it cannot fail halfway."""

    def schedule(self, plans: Sequence[Plan], results: Sequence[tuple[Array, Any]] = ()) -> Start:
        """Allocate all that `run` and `result` need, so that starting them later cannot run out of memory.

        `results` has the arguments of `result` for each array that the caller wants.
        """

        def start() -> list[Callable[[], Array]]:
            self.run(plans)
            return [self.result(array, like) for array, like in results]

        return start

    def spare_cores(self, spare: bool) -> None:  # noqa: B027
        """While true, the calling thread's work runs on it alone: that is slower, but takes less CPU time."""

    def adopt_thread(self) -> None:  # noqa: B027
        """Give one of the library's own threads this device and a stream, for good."""

    def scope(self, inputs: Iterable[Any] = (), lane: int = 0) -> AbstractContextManager[Any]:
        """Select the device and stream for work on `inputs`. Every other method is called inside it.

        Work on host inputs in different lanes overlaps.
        """
        return nullcontext()

    def wave_size(self, inputs: Sequence[Any]) -> int:
        """Return how many of these inputs to give to one lane."""
        return len(inputs)

    def mark(self) -> Any:
        """Return a token for the work that is queued so far."""
        return None

    def follow(self, mark: Any) -> None:  # noqa: B027
        """Order what comes next after `mark`, which may be from another stream."""

    def aligned(self, shape: int | tuple[int, ...], dtype: Any) -> Array:
        """Return zeros that begin on a cache line, as a GPU's arrays always do."""
        return self.xp.zeros(shape, dtype)

    def view(self, array: Any) -> Array:
        """Return any library's array as a NumPy array or, if both are on the GPU, as a CuPy array."""
        return to_host(array)

    def upload(self, array: Array) -> Array:
        """Return a view's values in this backend's memory, contiguous. It may share the memory."""
        return np.require(array, requirements=("C", "A"))

    def upload_rows(self, array: Array) -> Array:
        """As `upload`, for a frame that only kernels will read: its rows may stay padded."""
        return array if has_whole_rows(array) and array.flags.aligned else self.upload(array)

    def fetch(self, array: Array) -> Callable[[], np.ndarray]:
        """Start copying an array to the host, and return the function that waits for it."""
        return lambda: array

    def result(self, array: Array, like: Any) -> Callable[[], Array]:
        """As `fetch`, but the array ends where the caller's input `like` is."""
        if not on_gpu(like):
            return self.fetch(array)
        import cupy

        from gpu_bgs.backends.cuda_memory import on_device

        with on_device(like.__dlpack_device__()[1]):
            copied = cupy.asarray(array)
        return lambda: copied
