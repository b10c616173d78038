"""Telling cameras from files, and keeping their secrets out of messages."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_WEBCAM = re.compile(r"(?:/dev/video)?(\d+)|/dev/v4l/.+")
# A host and a port. In a config, either may be an environment variable.
_PLACE = r"(?:[\w.${}-]+|\[[\da-f:.]+\])(?::\d+|:\$\{\w+\})?"
_SHOWN = re.compile(rf"(?:(?:\*\*\*@)?{_PLACE}(?:/\*\*\*|/)?|\*\*\*)(?=[.,:;)'\"]*(?:\s|$))", re.IGNORECASE)
# Where an address begins in a text, also if its slashes are mistyped or its scheme is left out.
_START = re.compile(
    r"(?<![\w/\\])(?!file:)(?:[a-z][a-z0-9+.-]+://|(?:rt[sm]ps?|https?):?[/\\]+(?=\S*[@?=]))"
    r"|(?<![^\s'\"])(?=[\w.-]+:[^\s/]+@[\w.-]+(?::\d+|/))",
    re.IGNORECASE,
)


def is_url(source: str | Path) -> bool:
    """Whether the source is a network address."""
    return bool(_URL.match(str(source)))


def webcam_device(source: str | Path) -> str | None:
    """The device of a webcam given as `0` or `/dev/video0`; None for any other source."""
    match = _WEBCAM.fullmatch(str(source))
    if not match or Path(source).is_file() or Path(source).is_dir():
        return None
    return f"/dev/video{match[1]}" if match[1] else str(source)


def is_live(source: str | Path) -> bool:
    """Whether the source is a stream or a webcam."""
    return is_url(source) or webcam_device(source) is not None


def escape_password(url: str) -> str:
    """The URL with its password escaped. FFmpeg would look up the `ss` of `me:p@ss#1@camera` as a host."""
    scheme, _, rest = url.partition("://")
    credentials, _, place = rest.rpartition("@")
    first, *path = re.split("[/?]", credentials, maxsplit=1)
    # If a host and port can end before a "/" or "?", the last "@" belongs to the path.
    if not credentials or (path and re.fullmatch(r"(.*@)?([\w.-]+|\[.*\])(:\d+)?", first)):
        return url
    return f"{scheme}://{quote(credentials, safe=':%')}@{place}"


def redact(text: object) -> str:
    """The text, with nothing left of an address in it but the scheme, the host and the port.

    Cameras take secrets anywhere in the path and the query, under any name. A password may also hold
    spaces, so where an address has anything to hide, the rest of its line is hidden with it.

    >>> redact("rtsp://admin:two words@camera:554/live?p=1234")
    'rtsp://***@camera:554/***'
    """
    return "\n".join(map(_redact_line, str(text).split("\n")))


def distinct_names(sources: Sequence[str]) -> list[str]:
    """Each source as `redact` shows it. Those that would look alike are numbered in order: `... #2`."""
    names = [redact(source) for source in sources]
    counts, numbers = Counter(names), Counter[str]()
    for index, name in enumerate(names):
        if counts[name] > 1:
            numbers[name] += 1
            names[index] = f"{name} #{numbers[name]}"
    return names


def _redact_line(line: str) -> str:
    if not (start := _START.search(line)):
        return line
    before, rest = line[: start.end()], line[start.end() :]
    # With an "@" further on, what looks like a host and a port may be a user and the start of a password.
    if (shown := _SHOWN.match(rest)) and "@" not in rest[shown.end() :].replace("***@", ""):
        return before + shown[0] + _redact_line(rest[shown.end() :])
    authority, *path = re.split("[/?#]", escape_password(f"url://{rest}").removeprefix("url://"), maxsplit=1)
    _, at, place = authority.rpartition("@")
    if "@" in "".join(path) or not re.fullmatch(_PLACE, place, re.IGNORECASE):
        return before + "***"
    return before + "***@" * bool(at) + place + "/" * bool(path) + "***" * any(path)
