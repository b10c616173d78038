"""`gpu-bgs detect`."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from gpu_bgs.cli.flags import BackendFlag, ThreadsFlag, with_detector_options
from gpu_bgs.detection.zone_files import ZONE_OPTIONS
from gpu_bgs.errors import InputError


def parse_time(text: str) -> float:
    """Seconds from `90`, `90s`, `1:30` or `0:01:30.5`."""
    match = re.fullmatch(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)s?", str(text).strip())
    if not match:
        raise typer.BadParameter(f"expected seconds or [HH:]MM:SS, got {text!r}.")
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds


def _time_flag(meaning: str) -> Any:
    return typer.Option(parser=parse_time, metavar="TIME", help=meaning)


def _path_flag(kind: str, meaning: str) -> Any:
    return typer.Option(metavar=kind, help=meaning)


@with_detector_options
def detect(
    context: typer.Context,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE", help="Videos, folders of videos or of images, stream URLs, webcam numbers."
        ),
    ],
    *,
    masks: Annotated[Path | None, _path_flag("PATH", "Write masks: a folder, or a lossless .mkv.")] = None,
    overlay: Annotated[Path | None, _path_flag("FILE", "Write a video with the motion marked.")] = None,
    events: Annotated[Path | None, _path_flag("FILE", "Write events here, not to standard output.")] = None,
    clips: Annotated[Path | None, _path_flag("DIR", "Copy each event out, with its sound.")] = None,
    before: Annotated[float, _time_flag("How much a clip keeps before its event.")] = 2,
    after: Annotated[float, _time_flag("How much a clip keeps after its event.")] = 2,
    start: Annotated[float, _time_flag("Begin here: seconds, or [HH:]MM:SS.")] = 0,
    end: Annotated[float | None, _time_flag("Stop here; on a camera, after this long.")] = None,
    background: Annotated[Path | None, _path_flag("IMAGE", "A picture of the empty scene.")] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Recordings to work on at once.  [default: one per core, to 8]")
    ] = None,
    backend: BackendFlag = "auto",
    threads: ThreadsFlag = None,
    options: dict[str, Any],
) -> None:
    """Find motion in videos, image folders or streams.

    Events are written as JSON lines. With several sources, each gets its own masks and overlay.
    """
    from gpu_bgs.backends import every_device, get_backend
    from gpu_bgs.cli.detect_plan import make_plans
    from gpu_bgs.cli.detect_run import Run
    from gpu_bgs.options import Options
    from gpu_bgs.pipeline.settings import CameraSettings
    from gpu_bgs.video.stills import read_image

    if end is not None and end <= start:
        raise InputError(f"--end ({end:g} s) must come after --start ({start:g} s).")
    chosen = get_backend(backend, threads).name
    settings = CameraSettings(
        name="",
        source="",
        shown="",
        options=Options.from_mapping(options),
        fps=options.get("fps"),
        background=read_image(background) if background else None,
        start=start,
        end=math.inf if end is None else end,
    )
    run = Run(
        every_device(backend) if chosen.startswith("cuda") else [chosen], threads, settings, before, after
    )
    events = None if events == Path("-") else events
    other_inputs = [str(path) for path in (background, *map(context.params.get, ZONE_OPTIONS)) if path]
    plans = make_plans(
        sources, masks=masks, overlay=overlay, events=events, clips=clips, other_inputs=other_inputs
    )
    if not run.all(plans, events, jobs):
        raise typer.Exit(1)
