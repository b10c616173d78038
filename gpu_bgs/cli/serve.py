"""`gpu-bgs serve`."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from gpu_bgs.cli.messages import say
from gpu_bgs.video.addresses import is_live


def serve(
    config: Annotated[Path, typer.Argument(metavar="CONFIG.toml", help="The site's cameras and settings.")],
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the cameras on the Ray cluster at HOST:PORT.")
    ] = None,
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
        for camera in load_config(config).cameras.values():
            # No error, since on a cluster the file may be on the workers' nodes alone.
            found = is_live(camera.source) or Path(camera.source).exists()
            say(f"{camera.name}: {camera.shown}{'' if found else ' (not found on this machine)'}")
        say(f"{config} is in order.")
    elif ray is None:
        server.serve(config)
    else:
        with needs_extra("cluster"):
            from gpu_bgs.serve.workers.ray_pool import RayPool
        server.serve(config, functools.partial(RayPool, ray))
