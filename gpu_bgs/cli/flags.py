"""Flags that several commands share. The detector's come from `Options`, so that they are defined once."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, get_args, get_type_hints

import typer

from gpu_bgs.detection.zone_files import read_shapes
from gpu_bgs.options import PYTHON_ONLY, Options

BackendFlag = Annotated[
    str, typer.Option("--backend", metavar="NAME", help="auto, cuda, cuda:N, cpu or numpy.")
]
ThreadsFlag = Annotated[
    int | None, typer.Option("--threads", min=1, help="Threads of the cpu backend.  [default: every core]")
]


def with_detector_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one flag per detector option, in place of its `options` parameter.

    `options` is a dict of the flags that were given, ready for `BackgroundSubtractor(**options)`.
    """
    fields = [field for field in dataclasses.fields(Options) if field.name not in PYTHON_ONLY]
    hints = get_type_hints(Options)

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {field.name: value for field in fields if (value := arguments.pop(field.name)) is not None}
        given = read_shapes(given)
        with suppress(KeyError, ValueError):
            given["threshold"] = float(given["threshold"])  # It may also be a word.
        Options.from_mapping(given)  # A bad value is reported before any file is touched.
        command(**arguments, options=given)

    own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [parameter for parameter in own if parameter.name != "options"]
    parameters += [_flag(field, hints[field.name]) for field in fields]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _flag(field: dataclasses.Field[Any], hint: Any) -> inspect.Parameter:
    kinds = get_args(hint) or (hint,)
    kind = next((kind for kind in (str, bool, float, int) if kind in kinds), str)
    default = "" if field.default is None else f"  [default: {field.default}]"
    option = typer.Option(help=field.metadata["help"] + default, show_default=False)
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )
