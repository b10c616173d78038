"""The read-only HTTP side of a site: its routes, with metrics, health and the live event stream."""

import asyncio
import collections
import contextlib
import logging
import os
import threading
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, Self

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from gpu_bgs.backends.threads import DaemonPool
from gpu_bgs.errors import InputError
from gpu_bgs.serve.site import Site
from gpu_bgs.serve.web.access import guard
from gpu_bgs.serve.web.metrics import registry_for
from gpu_bgs.serve.web.past import PastRoutes
from gpu_bgs.serve.web.present import PresentRoutes
from gpu_bgs.serve.web.queries import explain_mistakes

log = logging.getLogger(__name__)

STREAM_BACKLOG = 10_000
"""A client of the event stream that falls this many writes behind is disconnected."""
_KEEP_ALIVE = 15.0
_CONTENT_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Loop(asyncio.SelectorEventLoop):
    """An event loop whose `to_thread` also works under a `watch` that outlives the main thread."""

    def __init__(self) -> None:
        super().__init__()
        self._pool = DaemonPool(4, "web")

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        return super().run_in_executor(executor or self._pool, func, *args)

    def close(self) -> None:
        super().close()
        self._pool.close()


class WebServer:
    """Listens, in a thread of its own, for the length of a `with` block."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._registry = registry_for(site)
        self._streams: set[asyncio.Queue[list[str]]] = set()
        self._loop = _Loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="web", daemon=True)
        self._present, past = PresentRoutes(site), PastRoutes(site)
        app = web.Application(middlewares=[guard(site.config.token), explain_mistakes])
        app.on_response_prepare.append(_add_headers)
        app.add_routes(map(_page_route, (files(__package__) / "page").iterdir()))
        app.router.add_get("/status", self._present.status)
        app.router.add_get("/picture", self._present.picture)
        app.router.add_get("/view", self._present.view)
        app.router.add_get("/history", past.history)
        app.router.add_get("/media/{name:.+}", past.media)
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/events", self._events, allow_head=False)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.2)

    def __enter__(self) -> Self:
        self._thread.start()
        self._site.journal.listeners.append(self._publish)
        try:
            asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        except OSError as error:
            self.__exit__()
            host, port = self._site.config.listen
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(f"listen: cannot use {host}:{port}: {cause}. Choose another address.") from None
        return self

    def __exit__(self, *exception: object) -> None:
        self._site.journal.listeners.remove(self._publish)
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._present.close()

    async def _listen(self) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, *self._site.config.listen).start()
        host, port = self._runner.addresses[0][:2]
        log.info("Status page: http://%s:%d/", f"[{host}]" if ":" in host else host, port)

    async def _metrics(self, request: web.Request) -> web.Response:
        text = await asyncio.to_thread(generate_latest, self._registry)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _health(self, request: web.Request) -> web.Response:
        problems = self._site.problems()
        cameras = collections.Counter(camera.state.status for camera in self._site.cameras.values())
        health = {"ok": not problems, "problems": problems, "cameras": cameras}
        return web.json_response(health, status=503 if problems else 200)

    async def _events(self, request: web.Request) -> web.StreamResponse:
        """Server-sent events."""
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        stream: asyncio.Queue[list[str]] = asyncio.Queue(STREAM_BACKLOG)
        self._streams.add(stream)
        try:
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                while stream in self._streams:
                    try:
                        lines = await asyncio.wait_for(stream.get(), _KEEP_ALIVE)
                    except TimeoutError:
                        await response.write(b":\n\n")
                    else:
                        await response.write("".join(f"data: {line}\n" for line in lines).encode())
        finally:
            self._streams.discard(stream)
        return response

    def _publish(self, lines: list[str]) -> None:
        if self._streams:
            with contextlib.suppress(RuntimeError):  # The loop has just closed.
                self._loop.call_soon_threadsafe(self._fan_out, lines)

    def _fan_out(self, lines: list[str]) -> None:
        self._streams -= {stream for stream in self._streams if stream.full()}
        for stream in self._streams:
            stream.put_nowait(lines)


def _page_route(file: Traversable) -> web.RouteDef:
    body, content_type = file.read_bytes(), _CONTENT_TYPES.get(file.name.rpartition(".")[2])

    async def send(request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    return web.get("/" if file.name == "index.html" else f"/{file.name}", send)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
