"""Reading a request's query, and answering one that cannot be served."""

import sqlite3

from aiohttp import web
from aiohttp.typedefs import Handler

from gpu_bgs.errors import InputError

DEFAULT_SIDE = 640
LONGEST_SIDE = 1920


def whole_number(request: web.Request, key: str, default: int) -> int:
    text = request.query.get(key) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) > 0):
        raise InputError(f"{key} must be a whole number above 0, got {text!r}.")
    return int(text)


def picture_side(request: web.Request) -> int:
    """The longest side that the picture may have."""
    return min(whole_number(request, "size", DEFAULT_SIDE), LONGEST_SIDE)


@web.middleware
async def explain_mistakes(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except InputError as error:
        raise web.HTTPBadRequest(text=f"{error}\n") from None
    except sqlite3.Error as error:
        raise web.HTTPServiceUnavailable(text=f"The history cannot be read: {error}\n") from None
