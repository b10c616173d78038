"""The routes for what has happened: `/history` and `/media`."""

import asyncio
import math
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from aiohttp import web

from gpu_bgs.errors import InputError
from gpu_bgs.pipeline.pictures import shrink, to_jpeg
from gpu_bgs.serve.site import Site
from gpu_bgs.serve.web.queries import picture_side, whole_number
from gpu_bgs.video.stills import read_image

_HISTORY_KEYS = ("camera", "type", "zone", "since", "until", "limit", "cursor")
# The + of a time zone, as in 12:30+01:00, arrives as a space unless it is escaped.
_LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (?=\d)")


class PastRoutes:
    def __init__(self, site: Site) -> None:
        self._site = site

    async def history(self, request: web.Request) -> web.Response:
        query = request.query
        if unknown := set(query) - set(_HISTORY_KEYS):
            raise InputError(f"There is no parameter {min(unknown)!r}. Use {', '.join(_HISTORY_KEYS)}.")
        page = await asyncio.to_thread(
            self._site.delivery.find,
            cameras=[name for name in query.getall("camera", []) if name],
            types=[kind for kinds in query.getall("type", []) for kind in kinds.split(",") if kind],
            zone=query.get("zone") or None,
            since=_time(request, "since"),
            until=_time(request, "until"),
            limit=whole_number(request, "limit", 100),
            cursor=query.get("cursor") or None,
        )
        return web.json_response(page)

    async def media(self, request: web.Request) -> web.StreamResponse:
        path = await asyncio.to_thread(self._site.delivery.media_path, request.match_info["name"])
        if path is None:
            raise web.HTTPNotFound(text="No such picture or clip. It may have been deleted as too old.\n")
        if path.suffix != ".jpg" or "size" not in request.query:
            return web.FileResponse(path)
        thumbnail = await asyncio.to_thread(_thumbnail, path, picture_side(request))
        return web.Response(body=thumbnail, content_type="image/jpeg")


def _thumbnail(path: Path, side: int) -> bytes:
    return to_jpeg(shrink(read_image(path), side))


def _time(request: web.Request, key: str) -> float | None:
    if not (text := request.query.get(key)):
        return None
    with suppress(ValueError):
        if math.isfinite(seconds := float(text)):
            return seconds
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(_LOST_PLUS.sub(r"\1+", text)).timestamp()
    raise InputError(f"{key} must be a Unix time, or a date such as 2027-01-04T12:30, got {text!r}.")
