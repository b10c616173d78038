"""A stand-in for PyTorch's GPU tensors, on the stand-in for CuPy. It has a current stream of its own."""

from contextlib import contextmanager
from types import SimpleNamespace

from tests.gpu import fake_cupy, timeline

_streams = [timeline.Stream.null]


class Tensor:
    def __init__(self, array, requires_grad=False):
        self.array, self.requires_grad = array, requires_grad
        self.shape, self.dtype = array.shape, f"torch.{array.dtype}"

    def requires_grad_(self):
        return Tensor(self.array, requires_grad=True)

    def detach(self):
        return Tensor(self.array)

    def clone(self):
        with _streams[-1]:
            return Tensor(self.array.copy())

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream):
        if self.requires_grad:
            raise BufferError("Can't export tensors that require gradient")
        timeline.Stream.by_handle[stream].wait_event(_streams[-1].record())
        return self.array


def as_tensor(values, device):
    with _streams[-1]:
        return Tensor(fake_cupy.asarray(values))


@contextmanager
def _stream(stream):
    _streams.append(timeline.Stream.by_handle[stream.cuda_stream])
    yield
    _streams.pop()


cuda = SimpleNamespace(
    Stream=lambda: SimpleNamespace(cuda_stream=timeline.Stream().ptr),
    current_stream=lambda device=None: SimpleNamespace(cuda_stream=_streams[-1].ptr),
    stream=_stream,
    synchronize=timeline.synchronize_device,
)
