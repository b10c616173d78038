"""The kinds of value in a site's config, and how their text is read."""

import os
import re
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import pydantic

from gpu_bgs.errors import InputError
from gpu_bgs.video.addresses import redact

_VARIABLE = re.compile(r"\$\{(\w+)\}")

Seconds = Annotated[float, pydantic.Field(gt=0, le=1e6)]
Text = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]


class Table(pydantic.BaseModel, strict=True, extra="allow"):
    """Unknown keys are kept, to be answered with the near miss. In a camera's table they are its options."""


def key_path(*parts: str) -> str:
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else repr(redact(part)) for part in parts)


def expand(text: str, key: str) -> str:
    """Fill in `${NAME}`. In a URL's user name or password the value is escaped, so any password works."""
    credentials_end = text.rfind("@") if "://" in text else -1

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"{key} needs the environment variable {match[1]}, which is not set.")
        found = os.environ[match[1]]
        return quote(found, safe="") if text.find("://") < match.start() < credentials_end else found

    return _VARIABLE.sub(value, text)


def full_path(text: str, folder: Path) -> Path:
    return folder / os.path.expanduser(text)  # noqa: PTH111 - Path's own raises for a name such as "~old".
