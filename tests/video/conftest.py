import functools
import http.server
import threading

import pytest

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
