"""The routes for what the cameras see now: `/status`, `/picture` and `/view`."""

import asyncio
import time
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from aiohttp import web

from gpu_bgs.backends.threads import DaemonPool
from gpu_bgs.options import Options
from gpu_bgs.serve.preview import Preview
from gpu_bgs.serve.site import Site, SiteCamera
from gpu_bgs.serve.stores.media import MediaStore
from gpu_bgs.serve.web.queries import picture_side

_STATE_FIELDS = (
    "since",
    "reason",
    "width",
    "height",
    "decoder",
    "frames",
    "dropped",
    "corrupt",
    "reconnects",
)


class PresentRoutes:
    def __init__(self, site: Site) -> None:
        self._site = site
        # Threads of their own, so that a worker that hangs holds up neither the history nor the metrics.
        self._previews = DaemonPool(8, "preview")

    def close(self) -> None:
        self._previews.close()

    async def status(self, request: web.Request) -> web.Response:
        site = self._site
        cameras = [_describe(camera, site.delivery.media) for camera in site.cameras.values()]
        events = list(site.journal.recent)
        return web.json_response(
            {"time": time.time(), "cameras": cameras, "problems": site.problems(), "events": events}
        )

    async def picture(self, request: web.Request) -> web.Response:
        preview = await self._preview(request, marked=True)
        if preview is None:
            raise web.HTTPNotFound(text="No picture of that camera. Ask for /picture?camera=NAME.\n")
        return web.Response(body=preview.jpeg, content_type="image/jpeg")

    async def view(self, request: web.Request) -> web.Response:
        """A picture and its objects come in one answer, so that they are of the same frame."""
        camera = self._site.cameras.get(request.query.get("camera", ""))
        if camera is None:
            raise web.HTTPNotFound(text="No such camera. Ask for /view?camera=NAME.\n")
        preview = await self._preview(request, marked=False)
        view = {
            "picture": preview and f"data:image/jpeg;base64,{b64encode(preview.jpeg).decode()}",
            "objects": preview.objects if preview else [],
            "shapes": await asyncio.to_thread(lambda: list(_shapes(camera.settings.options))),
        }
        return web.json_response(view)

    async def _preview(self, request: web.Request, *, marked: bool) -> Preview | None:
        arguments = request.query.get("camera", ""), picture_side(request), marked
        return await asyncio.wrap_future(self._previews.submit(self._site.preview, *arguments))


def _describe(camera: SiteCamera, media: MediaStore | None) -> dict[str, Any]:
    settings, state = camera.settings, camera.state
    return {
        "name": settings.name,
        "source": settings.shown,
        "state": state.status,
        "motion": state.tracker.in_motion,
        "snapshot": media.open_snapshot(settings.name) if media and state.tracker.in_motion else None,
        "worker": camera.worker_name,
        "fps": 0.0 if state.status == "down" else state.fps,
        "zones": list(settings.options.zones or ()),
        **{field: getattr(state, field) for field in _STATE_FIELDS},
    }


def _shapes(options: Options) -> Iterator[dict[str, Any]]:
    for name, shape in options.zone_shapes.items():
        zone = options.zones[name]
        own = {key: zone[key] for key in zone.keys() - {"points", "mask"}} if isinstance(zone, dict) else {}
        yield {"kind": "zones", "name": name, "settings": own, **_geometry(shape)}
    for name, line in (options.lines or {}).items():
        yield {"kind": "lines", "name": name, **_geometry(line)}
    for shape in [options.exclude] if isinstance(options.exclude, np.ndarray) else options.exclude or ():
        yield {"kind": "exclude", "name": None, **_geometry(shape)}


def _geometry(shape: Any) -> dict[str, Any]:
    """A polygon's or a line's `points`, or a mask's `outlines`, in fractions of the frame."""
    if not isinstance(shape, np.ndarray):
        return {"points": shape}
    side = 400
    small = cv2.resize(shape.view(np.uint8), (side, side), interpolation=cv2.INTER_NEAREST)
    contours = cv2.findContours(small, cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS)[0]
    return {"outlines": [(contour[:, 0] / (side - 1)).round(3).tolist() for contour in contours]}
