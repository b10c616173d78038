"""The read-only HTTP side of a site: status page, metrics, health and the live event stream."""

import asyncio
import collections
import contextlib
import logging
import os
import threading
from importlib.resources import files
from typing import Any, Self

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from gpu_bgs.errors import InputError
from gpu_bgs.serve.site import Site, SiteCamera
from gpu_bgs.serve.web.access import guard
from gpu_bgs.serve.web.metrics import registry_for

log = logging.getLogger(__name__)

STREAM_BACKLOG = 10_000
"""A client of the event stream that falls this many writes behind is disconnected."""
_KEEP_ALIVE = 15.0
_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class WebServer:
    """Listens, in a thread of its own, for the length of a `with` block."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._registry = registry_for(site)
        self._streams: set[asyncio.Queue[list[str]]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="web", daemon=True)
        app = web.Application(middlewares=[guard(site.config.token)])
        app.on_response_prepare.append(_add_headers)
        app.add_routes(web.get(route, _page_file(*file)) for route, file in _PAGE.items())
        app.router.add_get("/status", self._status)
        app.router.add_get("/picture", self._picture)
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

    async def _listen(self) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, *self._site.config.listen).start()
        host, port = self._runner.addresses[0][:2]
        log.info("Status page: http://%s:%d/", f"[{host}]" if ":" in host else host, port)

    async def _status(self, request: web.Request) -> web.Response:
        site = self._site
        cameras = [_describe(camera) for camera in site.cameras.values()]
        return web.json_response(
            {"cameras": cameras, "problems": site.problems(), "events": list(site.journal.recent)}
        )

    async def _picture(self, request: web.Request) -> web.Response:
        picture = await asyncio.to_thread(self._site.picture, request.query.get("camera", ""))
        if picture is None:
            raise web.HTTPNotFound(text="No picture of that camera. Ask for /picture?camera=NAME.\n")
        return web.Response(body=picture, content_type="image/jpeg")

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


def _describe(camera: SiteCamera) -> dict[str, Any]:
    state = camera.state
    fields = ("reason", "width", "height", "fps", "decoder", "frames", "dropped", "corrupt", "reconnects")
    return {
        "name": camera.settings.name,
        "source": camera.settings.shown,
        "state": state.status,
        "motion": state.tracker.in_motion,
        "worker": camera.worker_name,
        **{field: getattr(state, field) for field in fields},
    }


def _page_file(name: str, content_type: str) -> Handler:
    body = (files("gpu_bgs.serve.web") / "page" / name).read_bytes()

    async def send(request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    return send


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
