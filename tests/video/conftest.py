import functools
import http.server
import json
import threading
from typing import NamedTuple

import pytest

from gpu_bgs.cli import main
from tests.video import footage


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """The path of one of `footage`'s named videos, made on first use. Do not change the file."""
    folder = tmp_path_factory.mktemp("videos")
    makers = footage.COLOUR_VIDEOS | footage.OTHER_VIDEOS
    return functools.cache(lambda name: makers[name](folder / name))


@pytest.fixture
def serve_http():
    """Starts a server on loopback whose every GET calls `respond(handler)`. Returns its host and port."""
    servers = []

    def start(respond):
        methods = {"do_GET": respond, "log_message": lambda *arguments: None}
        handler = type("Handler", (http.server.BaseHTTPRequestHandler,), methods)
        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        servers[-1].handle_error = lambda *arguments: None  # Clients hang up when they have had enough.
        threading.Thread(target=servers[-1].serve_forever, args=(0.02,), daemon=True).start()
        return f"127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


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
