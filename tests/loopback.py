"""An HTTP server on loopback."""

import contextlib
import http.server
import threading


@contextlib.contextmanager
def serving(respond):
    """Every GET calls `respond(handler)`. Yields the host and port."""
    methods = {"do_GET": respond, "log_message": lambda *arguments: None}
    handler = type("Handler", (http.server.BaseHTTPRequestHandler,), methods)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.handle_error = lambda *arguments: None  # Clients hang up when they have had enough.
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
