import pytest

from tests.core.scenes import METHODS


@pytest.fixture(params=METHODS)
def method(request):
    return request.param
