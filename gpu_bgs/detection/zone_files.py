"""`zones` and `exclude` given as text, in a flag or in a config."""

import json
import tomllib
from pathlib import Path
from typing import Any

from gpu_bgs.errors import InputError

ZONE_OPTIONS = ("zones", "exclude", "lines")


def read_zones(option: str, text: str) -> Any:
    """The polygons in JSON text or in a .json or .toml file. Any other text is a mask image's path.

    A file holds the option's value, or a table with `zones`, `exclude` or both, to serve both options.
    """
    inline, suffix = text.lstrip().startswith(("{", "[")), Path(text).suffix.lower()
    if suffix not in (".json", ".toml") and not (inline and text.rstrip().endswith(("}", "]"))):
        return text
    where = f"--{option}" if suffix not in (".json", ".toml") else text
    try:
        if suffix == ".toml":
            value: Any = tomllib.loads(Path(text).read_text("utf-8-sig"))
        else:
            value = json.loads(
                Path(text).read_bytes() if suffix == ".json" else text, object_pairs_hook=_table
            )
    except ValueError as error:
        raise InputError(
            f"{where} is not valid {'TOML' if suffix == '.toml' else 'JSON'}: {error}."
        ) from None
    if isinstance(value, dict) and (
        value.keys() & {"zones", "exclude"} or isinstance(value.get("lines"), dict)
    ):
        value = value.get(option)
    if not value:
        raise InputError(f"{where} has no polygons for `{option}`.")
    return value


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would silently keep only the last of two zones with one name."""
    table = dict(pairs)
    if len(table) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"{max(names, key=names.count)!r} is there twice")
    return table
