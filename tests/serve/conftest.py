import contextlib
import shutil

import pytest

for package in ("aiohttp", "filelock", "prometheus_client", "pydantic"):
    pytest.importorskip(package, reason="The server's tests need the extra `serve`.")

from tests.serve.live import mjpeg_camera  # noqa: E402
from tests.serve.rig import RtspServer, film  # noqa: E402


@pytest.fixture(scope="session")
def walk(tmp_path_factory):
    """80 frames of 160 x 120 in 8 s. Someone crosses from 3 s to 5 s."""
    return film(tmp_path_factory.mktemp("films") / "walk.mp4")


@pytest.fixture
def start_rtsp(tmp_path_factory):
    if not shutil.which("mediamtx"):
        pytest.skip("These tests need mediamtx, an RTSP server, on the PATH. It is on conda-forge.")
    with contextlib.ExitStack() as servers:
        yield lambda: servers.enter_context(contextlib.closing(RtspServer(tmp_path_factory.mktemp("rtsp"))))


@pytest.fixture(scope="session")
def live_url():
    """A camera in which someone moves from its first second on."""
    with mjpeg_camera() as url:
        yield url
