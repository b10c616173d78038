"""Telling cameras from files, and keeping their passwords out of messages."""

import re
from pathlib import Path
from urllib.parse import quote

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_WEBCAM = re.compile(r"(?:/dev/video)?(\d+)|/dev/v4l/.+")
# People leave "@", "/" and "#" unescaped in passwords, so hide all up to the last "@".
_CREDENTIALS = re.compile(r"(?<=://)\S*@|(?<=://)[^\s:/]*:(?!\d+(?:[\s/:]|$))(?:(?!://)[^\n@])*@")
# Many cameras take the password in the path or the query instead.
_SECRET_FIELD = re.compile(
    r"([?&;/_][\w-]*?(?:pass(?:word|wd|phrase)?|pwd|pas|token|key|secret|auth|sig(?:nature)?)=)[^\s&'\"]+",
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
    """The text, with the user name, password and tokens of each URL in it replaced by `***`."""
    text = str(text)
    if "://" not in text:
        return text
    return _SECRET_FIELD.sub(r"\1***", _CREDENTIALS.sub("***@", text))
