import functools

import pytest
from hypothesis import settings

from gpu_bgs.backends import get_backend
from gpu_bgs.errors import BackendError

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@functools.cache
def why_unavailable(name):
    try:
        get_backend(name)
    except BackendError as error:
        return str(error)
    return None


@pytest.fixture(scope="session", params=["numpy", "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    """The name of each backend in turn, so that one test body runs on all of them."""
    if reason := why_unavailable(request.param):
        pytest.skip(reason)
    return request.param
