"""The config's `[mqtt]` and `[[webhooks]]` tables. No message repeats a URL or a header's value."""

import difflib
import re
import ssl
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field

from gpu_bgs.errors import InputError
from gpu_bgs.serve.config_values import Table, Text, expand, full_path, key_path
from gpu_bgs.serve.names import short_hash
from gpu_bgs.video.addresses import escape_password

EVENT_TYPES = (
    *("motion_start", "motion_update", "motion_end", "light_change"),
    *("object_start", "object_stop", "object_move", "object_end", "zone_enter", "zone_leave", "line_cross"),
    *("camera_up", "camera_down", "camera_reset"),
)
USUAL_TYPES = frozenset(EVENT_TYPES) - {"motion_update"}


class WebhookTable(Table):
    url: Text | None = None
    types: list[str] | None = None
    headers: dict[str, str] = Field(default={})


class MqttTable(Table):
    url: Text | None = None
    types: list[str] | None = None
    topic: Text = "gpu-bgs"
    home_assistant: bool = False
    discovery_prefix: Text = "homeassistant"
    ca_file: Text | None = None


@dataclass(frozen=True)
class WebhookSettings:
    name: str
    key: str
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    types: frozenset[str]


@dataclass(frozen=True)
class MqttSettings:
    url: str = field(repr=False)
    types: frozenset[str]
    topic: str
    discovery_prefix: str | None
    """Where Home Assistant looks for devices, if it is to find these."""
    ca_file: Path | None


def read_webhooks(tables: list[WebhookTable]) -> tuple[WebhookSettings, ...]:
    webhooks, seen = [], Counter[str | None]()
    for number, table in enumerate(tables, 1):
        where = f"webhooks.{number}"
        url = _url(table.url, f"{where}.url", "https", "http")
        headers = {name: _header(name, value, where) for name, value in table.headers.items()}
        # By the URL as it is written, so that its backlog survives reordering, or a new secret in `${NAME}`.
        seen[table.url] += 1
        key = f"webhook {short_hash(table.url or '')} {seen[table.url]}"
        webhooks.append(WebhookSettings(f"webhook {number}", key, url, headers, _types(table.types, where)))
    return tuple(webhooks)


def read_mqtt(table: MqttTable, folder: Path) -> MqttSettings:
    url = _url(table.url, "mqtt.url", "mqtt", "mqtts")
    ca_file = full_path(table.ca_file, folder) if table.ca_file else None
    if ca_file:
        if urlsplit(url).scheme != "mqtts":
            raise InputError("mqtt.ca_file is for TLS, so mqtt.url should begin with mqtts://.")
        try:
            ssl.create_default_context(cafile=ca_file)
        except OSError:
            raise InputError(f"mqtt.ca_file: cannot read a PEM certificate from {ca_file}.") from None
    prefix = _topic(table.discovery_prefix, "mqtt.discovery_prefix") if table.home_assistant else None
    return MqttSettings(url, _types(table.types, "mqtt"), _topic(table.topic, "mqtt.topic"), prefix, ca_file)


def _url(text: str | None, key: str, *schemes: str) -> str:
    url = escape_password(expand(text or "", key).strip())
    try:
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.port != 0 and re.fullmatch(r"[\w.:%-]+", parts.hostname or ""):
            return url
    except ValueError:
        pass
    raise InputError(f"{key} should be an address that begins with {schemes[0]}:// or {schemes[1]}://.")


def _header(name: str, text: str, where: str) -> str:
    key = f"{where}.{key_path('headers', name)}"
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise InputError(f'{where}.headers has a key that is no header\'s name. Write {{ Name = "value" }}.')
    value = expand(text, key).strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{key} should be one line of ASCII text.")
    return value


def _types(given: list[str] | None, where: str) -> frozenset[str]:
    if given == []:
        raise InputError(f"{where}.types is empty. Leave it out for all types but motion_update.")
    for kind in given or ():
        if kind not in EVENT_TYPES:
            near = difflib.get_close_matches(kind.lower(), EVENT_TYPES, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"The types are {', '.join(EVENT_TYPES)}."
            raise InputError(f"{where}.types: {kind!r} is not a type of event. {hint}")
    return frozenset(given or USUAL_TYPES)


def _topic(text: str, key: str) -> str:
    topic = expand(text, key).rstrip("/")
    if not (topic.isprintable() and re.fullmatch(r"[^$+#][^+#]{0,199}", topic)):
        raise InputError(f'{key} should be a topic such as "gpu-bgs": no + or #, and no $ at its start.')
    return topic
