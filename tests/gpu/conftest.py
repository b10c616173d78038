"""Each test here runs on a GPU if there is one, and always on stand-ins that check the order of all work."""

import gc
import sys

import pytest

from gpu_bgs import backends
from gpu_bgs.detection.judge import shipped_weights
from tests.conftest import why_unavailable
from tests.gpu import fake_cupy, fake_torch, timeline


def forget_the_cuda_backend():
    backends._cuda.cache_clear()
    shipped_weights.cache_clear()
    for name in ("cuda", "cuda_memory"):
        sys.modules.pop(f"gpu_bgs.backends.{name}", None)
        vars(backends).pop(name, None)


@pytest.fixture
def stand_in(monkeypatch):
    if reason := why_unavailable("cpu"):
        pytest.skip(reason)
    forget_the_cuda_backend()
    monkeypatch.setitem(sys.modules, "cupy", fake_cupy)
    monkeypatch.setitem(sys.modules, "torch", fake_torch)
    timeline.faults.clear()
    yield fake_cupy
    gc.collect()
    timeline.synchronize_device()
    forget_the_cuda_backend()
    assert not timeline.faults


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def cupy(request):
    if request.param == "stand-in":
        return request.getfixturevalue("stand_in")
    if reason := why_unavailable("cuda"):
        pytest.skip(reason)
    return sys.modules["cupy"]


@pytest.fixture
def torch(cupy):
    if cupy is fake_cupy:
        return fake_torch
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("This PyTorch has no CUDA.")
    return torch


@pytest.fixture
def stall(cupy):
    """Keeps the current stream busy for about a second, so that work in the wrong order shows."""
    if cupy is fake_cupy:
        return lambda: cupy.zeros(1)
    chain = cupy.ElementwiseKernel(
        "float32 x", "float32 y", "y = x; for (int k = 0; k < 1 << 25; ++k) y = cos(y)"
    )
    start = cupy.zeros(1, "float32")
    chain(start).get()
    return lambda: chain(start)
