"""Reading and checking a site's config. No message repeats a source or a token."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import pydantic
from pydantic import Field

from gpu_bgs.backends import check_backend_name
from gpu_bgs.detection.zone_files import read_shapes
from gpu_bgs.errors import InputError
from gpu_bgs.options import PYTHON_ONLY, Options
from gpu_bgs.pipeline.settings import DEFAULT_TIMEOUT, CameraSettings, MediaSettings
from gpu_bgs.serve.config_values import Seconds, Table, Text, expand, full_path, key_path
from gpu_bgs.serve.receivers.settings import (
    MqttSettings,
    MqttTable,
    WebhookSettings,
    WebhookTable,
    read_mqtt,
    read_webhooks,
)
from gpu_bgs.serve.web.access import is_loopback
from gpu_bgs.video.addresses import is_live, is_url, redact

_OPTIONS = [option.name for option in fields(Options) if option.name not in PYTHON_ONLY]
_MOST_WORKERS = 1024
# A login, a query, a port, or a scheme after a stray quote. Taken for a path, the URL would be shown whole.
_PART_OF_URL = re.compile(r":.*@|\?.*=|^[\w.-]+:\d+/|://|^(?i:rt[sm]ps?|https?)(:|//)")
_FILE_DEFAULTS = {"state_dir": "state", "events": "events.jsonl"}

_Margin = Annotated[float, Field(ge=0, le=1e6)]
_Limit = Annotated[float, Field(gt=0, le=1e9)]


@dataclass(frozen=True)
class Config:
    cameras: dict[str, CameraSettings]
    listen: tuple[str, int]
    token: str | None = field(repr=False)
    state_dir: Path | None
    events: Path | None
    save_every: float
    backend: str
    threads: int | None
    workers: int | None
    """Processes for each GPU, or for the CPU. None chooses."""
    media: Path | None
    keep_days: float | None
    """None if the config leaves it to the default."""
    keep_gb: float
    mqtt: MqttSettings | None
    webhooks: tuple[WebhookSettings, ...]


class _MediaTable(Table):
    snapshots: bool | None = None
    clips: bool | None = None
    before: _Margin | None = None
    after: _Margin | None = None
    clip_length: Seconds | None = None


class _DefaultsTable(_MediaTable):
    timeout: Seconds = DEFAULT_TIMEOUT
    decoder: Literal["cpu", "cuda"] = "cpu"
    idle_interval: _Margin = 0


class _CameraTable(_MediaTable):
    source: Text | None = None
    timeout: Seconds | None = None
    decoder: Literal["cpu", "cuda"] | None = None
    idle_interval: _Margin | None = None


class _SiteTable(Table):
    listen: Text = "127.0.0.1:8750"
    token: Text | None = None
    state_dir: Text | None = None
    events: Text | None = None
    save_every: Seconds = 300
    backend: Text = "auto"
    threads: pydantic.PositiveInt | None = None
    workers: Any = "auto"
    media: Text | None = None
    keep_days: _Limit | None = None
    keep_gb: _Limit = 10
    mqtt: MqttTable | None = None
    webhooks: list[WebhookTable] = Field(default=[])
    defaults: _DefaultsTable = _DefaultsTable()
    cameras: dict[str, _CameraTable] = Field(default={})


def load_config(config: str | os.PathLike[str] | Mapping[str, Any]) -> Config:
    """Read a TOML file, whose paths start from its own folder, or a mapping with the same keys."""
    if isinstance(config, Mapping):
        return _check(config, Path.cwd(), inputs=[])
    path = Path(config).absolute()
    try:
        return _check(_FILE_DEFAULTS | tomllib.loads(path.read_text("utf-8-sig")), path.parent, inputs=[path])
    except OSError as error:
        raise InputError(f"Cannot read {config}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{config} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{config} is not valid TOML: {redact(error)}.") from None
    except InputError as error:
        raise InputError(f"{config}: {error}") from None


def _check(tables: Mapping[str, Any], folder: Path, inputs: list[Path]) -> Config:
    is_file = bool(inputs)
    try:
        site = _SiteTable.model_validate(_plain(tables))
    except pydantic.ValidationError as error:
        raise InputError(_describe(error)) from None
    _check_keys(site, [], ())
    check_backend_name(site.backend)
    workers = None if site.workers == "auto" else site.workers
    if workers is not None and (type(workers) is not int or not 0 < workers <= _MOST_WORKERS):
        raise InputError(f'workers should be "auto" or a number from 1 to {_MOST_WORKERS}, got {workers!r}.')
    _check_keys(site.defaults, _OPTIONS, ("defaults",))
    if not site.cameras:
        raise InputError(
            'There are no cameras. Add a table such as [cameras.door], with source = "rtsp://...".'
        )
    for number, webhook in enumerate(site.webhooks, 1):
        _check_keys(webhook, [], ("webhooks", str(number)))
    if site.mqtt:
        _check_keys(site.mqtt, [], ("mqtt",))
    state_dir = full_path(expand(site.state_dir, "state_dir"), folder) if site.state_dir else None
    media = full_path(expand(site.media, "media"), folder) if site.media else None
    if media is None and is_file and state_dir:
        # A config whose state lies elsewhere is often in a folder that the server cannot write to.
        media = (folder if state_dir.is_relative_to(folder) else state_dir) / "media"
    cameras = {
        name: _camera(name, table, site.defaults, folder, has_media=media is not None)
        for name, table in site.cameras.items()
    }

    listen = _address(expand(site.listen, "listen"))
    token = expand(site.token or "", "token") or None
    if token is None and not is_loopback(listen[0]):
        raise InputError(
            "listen is not a loopback address, and the status page shows camera pictures. "
            'Add a token, as in token = "${GPU_BGS_TOKEN}".'
        )
    events = full_path(expand(site.events, "events"), folder) if site.events else None
    inputs += [Path(camera.source) for camera in cameras.values() if not is_live(camera.source)]
    if events and events.resolve() in {path.resolve() for path in inputs}:
        raise InputError(f"events names {events}, which is an input. Choose another path.")
    return Config(
        cameras,
        listen,
        token,
        state_dir,
        events,
        site.save_every,
        site.backend,
        site.threads,
        workers,
        media,
        site.keep_days,
        site.keep_gb,
        read_mqtt(site.mqtt, folder) if site.mqtt else None,
        read_webhooks(site.webhooks),
    )


def _describe(error: pydantic.ValidationError) -> str:
    first = error.errors()[0]
    place = [str(part + 1 if isinstance(part, int) else part) for part in first["loc"]]
    if place == ["webhooks"]:
        return "webhooks should be a list of tables. Begin each with [[webhooks]], in double brackets."
    if first["type"] in ("model_type", "dict_type"):
        example = {"mqtt": "[mqtt]", "webhooks": "[[webhooks]]"}.get(place[0], "[cameras.door]")
        example = '{ Name = "value" }' if place[-1] == "headers" else example
        return f"{key_path(*place)} should be a table, as in {example}."
    return f"{key_path(*place)} {first['msg'].partition(' ')[2]}."


def _camera(
    name: str, table: _CameraTable, defaults: _DefaultsTable, folder: Path, *, has_media: bool
) -> CameraSettings:
    where = key_path("cameras", name)
    if not name.strip() or not name.isprintable():
        raise InputError(f"{where}: a camera's name must be one line of text.")
    _check_keys(table, _OPTIONS, ("cameras", name))
    if table.source is None:
        raise InputError(f"{where}.source is missing. Give the camera's URL, or a file.")
    source, shown = expand(table.source, f"{where}.source"), redact(table.source)
    if not is_live(source):
        if _PART_OF_URL.search(source) and not os.path.exists(folder / source):  # noqa: PTH110
            raise InputError(f"{where}.source looks like a URL, but does not begin as in rtsp://.")
        source = shown = str(full_path(source, folder))

    own = _options_of(table, folder, where)
    given = _options_of(defaults, folder, "defaults") | own
    try:
        options = Options.from_mapping(given)
    except InputError as error:
        key = error.option or ""
        prefix = f"{where}." if key in own else "defaults." if key in given else f"{where}: "
        raise InputError(f"{prefix}{error}") from None
    fps = options.fps if "fps" in given else None
    media = _media(table, defaults, has_media=has_media)
    idle_interval = defaults.idle_interval if table.idle_interval is None else table.idle_interval
    return CameraSettings(
        name,
        source,
        shown,
        options,
        table.timeout or defaults.timeout,
        fps,
        decoder=table.decoder or defaults.decoder,
        idle_interval=idle_interval,
        media=media,
    )


def _media(table: _MediaTable, defaults: _MediaTable, *, has_media: bool) -> MediaSettings:
    keys = set(_MediaTable.model_fields)
    given = defaults.model_dump(include=keys, exclude_none=True) | table.model_dump(
        include=keys, exclude_none=True
    )
    if not has_media and (given.get("snapshots") or given.get("clips")):
        raise InputError('Snapshots and clips need a folder. Add "media" to the mapping.')
    return MediaSettings(**{"snapshots": has_media} | given)


def _check_keys(table: Table, options: Iterable[str], where: tuple[str, ...]) -> None:
    known = [*type(table).model_fields, *options]
    for key in table.model_extra or {}:
        if key in known:
            continue
        if where and key in _SiteTable.model_fields:
            hint = "Move it to the top of the file, above the first [table]."
        elif not where and key in (*_OPTIONS, *_DefaultsTable.model_fields):
            hint = "Move it under [defaults], or under a camera."
        elif near := difflib.get_close_matches(key.lower(), known, n=1):
            hint = f"Did you mean {near[0]!r}?"
        else:
            hint = f"The keys here are {', '.join(known)}."
        raise InputError(f"{key_path(*where, key)} is not a known key. {hint}")


def _plain(value: Any) -> Any:
    """A mapping written in Python may hold paths, and mappings that are not dicts."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _options_of(table: Table, folder: Path, where: str) -> dict[str, Any]:
    """A table's detector options, with its files of zones and lines read."""
    try:
        return read_shapes(table.model_extra or {}, lambda text: full_path(text, folder))
    except InputError as error:
        raise InputError(f"{where}.{error}") from None


def _address(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(text if is_url(text) else f"//{text}")
        if parts.hostname and parts.port is not None and parts.scheme in ("", "http"):
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f'listen should be a host and a port, as in "127.0.0.1:8750", got {redact(text)!r}.')
