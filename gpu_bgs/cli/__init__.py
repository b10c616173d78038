"""The `gpu-bgs` command. Each subcommand is a function in a module of this package."""

import importlib
import logging
import os
import signal
import sys
import warnings
from typing import Annotated

import typer

import gpu_bgs
from gpu_bgs.cli.messages import MessageHandler, report_error
from gpu_bgs.errors import GpuBgsError

# A command is the function of its name in the module named here.
COMMANDS = {
    "detect": "detect",
    "serve": "serve",
    "demo": "demo",
    "evaluate": "evaluate",
    "validate": "validate",
    "denoise": "stills",
    "binarize": "stills",
    "info": "info",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gpu-bgs {gpu_bgs.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Motion detection that survives light changes."""


def build_app(command: str | None = None) -> typer.Typer:
    """The application. Given a command's name it loads only that one, which starts sooner."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,  # They print local variables, which can hold passwords.
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for name in [command] if command in COMMANDS else COMMANDS:
        module = importlib.import_module(f"gpu_bgs.cli.{COMMANDS[name]}")
        app.command(name)(getattr(module, name))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit: 0 on success, 1 on an error, 2 on wrong usage, 130 on Ctrl-C."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # OpenCV's own log repeats our errors less clearly.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    log = logging.getLogger("gpu_bgs")
    handler = MessageHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *place, **more: log.warning("%s", message)
            build_app(arguments[0] if arguments else None)(arguments, prog_name="gpu-bgs")
    except (GpuBgsError, OSError, MemoryError) as error:
        report_error(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        log.removeHandler(handler)
