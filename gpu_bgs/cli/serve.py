"""`gpu-bgs serve`."""

from pathlib import Path
from typing import Annotated

import typer

from gpu_bgs.cli.messages import say


def serve(
    config: Annotated[Path, typer.Argument(metavar="CONFIG.toml", help="The site's cameras and settings.")],
    check: Annotated[bool, typer.Option("--check", help="Check the config and start nothing.")] = False,
) -> None:
    """Watch many cameras, unattended: event log, saved models, metrics and a status page.

    SIGHUP applies a changed config. SIGTERM or Ctrl-C saves the models and stops.
    """
    from gpu_bgs.serve.extras import needs_extra

    with needs_extra("serve"):
        from gpu_bgs.serve import server
        from gpu_bgs.serve.config import load_config

    if check:
        cameras = load_config(config).cameras.values()
        for camera in cameras:
            print(f"{camera.name}: {camera.shown}")
        say(f"{config} is in order.")
    else:
        server.serve(config)
