"""Who may see the status page."""

import contextlib
import ipaddress
import secrets
from base64 import b64decode

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def guard(token: str | None) -> Middleware:
    """With a token, every request must bring it. Without, it must be addressed to this machine."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if token is None:
            # Or any web page could point its own name at 127.0.0.1, and read the pictures through a browser.
            if not is_loopback(_addressee(request)):
                raise web.HTTPForbidden(text="Use localhost or 127.0.0.1, or set a token in the config.\n")
        elif not secrets.compare_digest(_credential(request), token.encode()):
            # A browser answers `Basic` with a prompt, which would keep the page from hearing of the refusal.
            scheme = "Bearer" if request.headers.get("X-Requested-With") == "fetch" else "Basic"
            raise web.HTTPUnauthorized(
                text="Send the config's token as a bearer token, or as the password with any user name.\n",
                headers={"WWW-Authenticate": f'{scheme} realm="gpu-bgs", charset="UTF-8"'},
            )
        return await handler(request)

    return check


def _addressee(request: web.Request) -> str:
    with contextlib.suppress(ValueError):
        return request.url.host or ""
    return ""


def _credential(request: web.Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.encode(errors="replace")
    with contextlib.suppress(ValueError):
        return b64decode(value).partition(b":")[2]
    return b""
