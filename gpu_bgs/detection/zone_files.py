"""`zones`, `exclude` and `lines` given as text, in a flag or in a config."""

import json
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gpu_bgs.errors import InputError

ZONE_OPTIONS = ("zones", "exclude", "lines")


def read_shapes(given: Mapping[str, Any], locate: Callable[[str], Path] = Path) -> dict[str, Any]:
    """Return options with their JSON text and their files read, and with mask images by their full paths.

    A file holds one option's value, or a table of several. All of those apply, unless they are `given` too.
    """
    options = dict(given)
    for option in ZONE_OPTIONS:
        if isinstance(given.get(option), str):
            found = _read(option, given[option], locate)
            options = found | options | {option: found[option]}
    if isinstance(zones := options.get("zones"), dict):
        options["zones"] = {name: _located(zone, locate) for name, zone in zones.items()}
    return options


def _located(zone: Any, locate: Callable[[str], Path]) -> Any:
    if isinstance(zone, dict) and "mask" in zone:
        return zone | {"mask": _located(zone["mask"], locate)}
    return locate(zone) if isinstance(zone, str) else zone


def _read(option: str, text: str, locate: Callable[[str], Path]) -> dict[str, Any]:
    """The options in JSON text or in a .json or .toml file. Any other text is a mask image's path."""
    inline, suffix = text.lstrip().startswith(("{", "[")), Path(text).suffix.lower()
    if suffix not in (".json", ".toml") and not (inline and text.rstrip().endswith(("}", "]"))):
        return {option: locate(text)}
    where = option if suffix not in (".json", ".toml") else f"{option}: {locate(text)}"
    try:
        if suffix == ".toml":
            value: Any = tomllib.loads(locate(text).read_text("utf-8-sig"))
        else:
            value = json.loads(
                locate(text).read_bytes() if suffix == ".json" else text, object_pairs_hook=_table
            )
    except OSError as error:
        raise InputError(f"{option}: cannot read {error.filename}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(
            f"{where} is not valid {'TOML' if suffix == '.toml' else 'JSON'}: {error}."
        ) from None
    # A zone may be called "lines", but its points are no table.
    if not (
        isinstance(value, dict)
        and (value.keys() & {"zones", "exclude"} or isinstance(value.get("lines"), dict))
    ):
        value = {option: value}
    if not value.get(option):
        raise InputError(f"{where} has no {'lines' if option == 'lines' else 'polygons'} for `{option}`.")
    return {name: value[name] for name in ZONE_OPTIONS if value.get(name)}


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would silently keep only the last of two zones with one name."""
    table = dict(pairs)
    if len(table) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"{max(names, key=names.count)!r} is there twice")
    return table
