import contextlib
import functools
import json
from typing import NamedTuple

import pytest
from hypothesis import settings

from gpu_bgs.backends import get_backend
from gpu_bgs.cli import main
from gpu_bgs.errors import BackendError
from tests.loopback import serving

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


@pytest.fixture
def serve_http():
    """Starts a server on loopback whose every GET calls `respond(handler)`. Returns its host and port."""
    with contextlib.ExitStack() as servers:
        yield lambda respond: servers.enter_context(serving(respond))


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Runs `gpu-bgs` in an empty folder, in this process."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        return Outcome(end.value.code or 0, *capfd.readouterr())

    return run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def events(self, kind=None):
        events = [json.loads(line) for line in self.out.splitlines()]
        return [event for event in events if kind in (None, event["type"])]

    @property
    def error(self):
        """The message of a run that failed, and said why in one line."""
        (line,) = [line for line in self.err.splitlines() if line.startswith("Error")]
        assert self.status and "Traceback" not in self.err
        return line
