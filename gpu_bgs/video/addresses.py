"""Telling cameras from files, and keeping their passwords out of messages."""

import re
from pathlib import Path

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


def redact(text: object) -> str:
    """The text, with the user name, password and tokens of each URL in it replaced by `***`."""
    text = str(text)
    if "://" not in text:
        return text
    return _SECRET_FIELD.sub(r"\1***", _CREDENTIALS.sub("***@", text))
