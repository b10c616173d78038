"""Reads the kernels' source: whole translation units, the jobs' layouts and the shared constants."""

import ctypes
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

_PACKAGE = Path(__file__).parents[1]
# A wheel has the kernels inside the package; a checkout has them beside it.
KERNELS = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"

_DTYPES = {"u8": "u1", "i8": "i1", "u16": "u2", "i16": "i2", "u32": "u4", "int": "i4", "float": "f4"}


@dataclass(frozen=True)
class Layout:
    """A job's C struct."""

    record: type[ctypes.Structure]
    pointers: dict[str, np.dtype | None]
    """What each pointer points to; None for `void*`."""
    pitches: dict[str, str]
    """For a pointer NAME to rows that may be padded, the field NAME_pitch that holds their distance."""
    inputs: frozenset[str]
    """The pointers that are `const`: what the stage reads and never writes."""


@cache
def translation_unit(file: str) -> str:
    """Return a kernel file with its headers joined in, so that every compile cache sees their changes."""
    seen = set()

    def join(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = (KERNELS / name).read_text(encoding="utf-8").replace("#pragma once", "")
        lines = [f'#line 1 "{name}"']
        for number, line in enumerate(text.splitlines(), 1):
            header = re.match(r'#include "(.+)"', line)
            lines.append(f'{join(header[1])}\n#line {number + 1} "{name}"' if header else line)
        return "\n".join(lines)

    return join(file) + "\n"


def job_layout(file: str, entry: str) -> Layout:
    """Return the layout of the struct that `KERNEL(entry, Struct)` takes."""
    source = translation_unit(file)
    (struct,) = re.findall(rf"KERNEL\({entry}, (\w+)\)", source)
    return _layout(struct, _declarations(struct, source))


def _declarations(struct: str, source: str) -> str:
    """Return a struct's fields, after those of its base."""
    ((base, body),) = re.findall(rf"struct {struct}(?: : (\w+))? {{(.*?)\n}};", source, re.DOTALL)
    return (_declarations(base, source) if base else "") + re.sub("//.*", "", body)


@cache
def _layout(struct: str, body: str) -> Layout:
    fields: list[tuple[str, type]] = []
    pointers: dict[str, np.dtype | None] = {}
    for declaration in body.split(";")[:-1]:
        kind, name = declaration.split()[-2:]
        if kind.endswith("*"):
            pointers[name] = None if kind == "void*" else np.dtype(_DTYPES[kind[:-1]])
        fields.append(
            (name, ctypes.c_void_p if name in pointers else np.ctypeslib.as_ctypes_type(_DTYPES[kind]))
        )
    pitches = {name.removesuffix("_pitch"): name for name, _ in fields if name.endswith("_pitch")}
    inputs = frozenset(re.findall(r"const \w+\* (\w+);", body))
    return Layout(type(struct, (ctypes.Structure,), {"_fields_": fields}), pointers, pitches, inputs)


@cache
def constants(file: str) -> SimpleNamespace:
    """Return the literal `constexpr` numbers of a kernel file, so that the reference needs no copy."""
    found = re.findall(
        r"^constexpr (\w+) (\w+) =\s+(-?[\d.]+(?:e-?\d+)?)f?;", translation_unit(file), re.MULTILINE
    )
    return SimpleNamespace(
        **{name: float(text) if kind == "float" else int(text) for kind, name, text in found}
    )
