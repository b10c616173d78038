import pytest

from tests.kernels import workload


def pytest_generate_tests(metafunc):
    """A slow test that takes `kernel` runs on each one that the workload launches."""
    if "kernel" in metafunc.fixturenames:
        deselected = metafunc.config.option.markexpr == "not slow"
        kernels = [] if deselected else workload.planned(workload.small_calls)
        metafunc.parametrize("kernel", kernels, ids=workload.label)


@pytest.fixture(scope="session")
def default_kernels():
    """What default settings launch on 1080p frames."""
    return workload.planned(workload.default_calls, (1920, 1080))
