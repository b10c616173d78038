"""`gpu-bgs detect`."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from gpu_bgs.cli.flags import BackendFlag, ThreadsFlag, with_detector_options
from gpu_bgs.detection.zone_files import ZONE_OPTIONS
from gpu_bgs.errors import InputError

# They choose the sources or the hardware, and do not change a recording's results.
_FREE_ON_RESUMING = ("sources", "recursive", "resume", "jobs", "backend", "threads", "decoder")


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
    events: Annotated[
        Path | None, _path_flag("FILE", "Write events here: JSON lines, or a .csv table.")
    ] = None,
    report: Annotated[Path | None, _path_flag("DIR", "Write a page to review the events in.")] = None,
    clips: Annotated[Path | None, _path_flag("DIR", "Copy each event out, with its sound.")] = None,
    before: Annotated[float, _time_flag("How much a clip keeps before its event.")] = 2,
    after: Annotated[float, _time_flag("How much a clip keeps after its event.")] = 2,
    start: Annotated[float, _time_flag("Begin here: seconds, or [HH:]MM:SS.")] = 0,
    end: Annotated[float | None, _time_flag("Stop here; on a camera, after this long.")] = None,
    background: Annotated[Path | None, _path_flag("IMAGE", "A picture of the empty scene.")] = None,
    recursive: Annotated[
        bool, typer.Option("--recursive", help="Search folders inside folders too.")
    ] = False,
    join: Annotated[bool, typer.Option("--join", help="The files are pieces of one recording.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Skip what the earlier run finished.")] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Recordings to work on at once.  [default: one per core, to 8]")
    ] = None,
    decoder: Annotated[Literal["cpu", "cuda"], typer.Option(help="What decodes the video.")] = "cpu",
    idle_interval: Annotated[
        float, _time_flag("While nothing happens, decode only a key frame about this often.")
    ] = 0,
    backend: BackendFlag = "auto",
    threads: ThreadsFlag = None,
    options: dict[str, Any],
) -> None:
    """Find motion in videos, image folders or streams.

    Events are written as JSON lines. With several sources, each gets its own masks and overlay.
    """
    from gpu_bgs.backends import every_device, get_backend
    from gpu_bgs.cli.detect_plan import Outputs, make_plans
    from gpu_bgs.cli.detect_records import Records
    from gpu_bgs.cli.detect_resume import Progress
    from gpu_bgs.cli.detect_run import Run
    from gpu_bgs.cli.detect_sources import find_sources
    from gpu_bgs.options import Options
    from gpu_bgs.pipeline.report.writing import Report
    from gpu_bgs.pipeline.settings import CameraSettings, MediaSettings
    from gpu_bgs.video.addresses import is_live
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
        decoder=decoder,
        idle_interval=idle_interval,
        media=MediaSettings(clips=bool(clips), before=before, after=after),
        start=start,
        end=math.inf if end is None else end,
    )
    run = Run(every_device(backend) if chosen.startswith("cuda") else [chosen], threads, settings)
    outputs = Outputs(masks, overlay, None if events == Path("-") else events, clips, report)
    found = find_sources(sources, recursive=recursive, outputs=outputs.paths)
    progress = None
    if outputs.progress and not any(map(is_live, found)):
        flags = {name: value for name, value in context.params.items() if name not in _FREE_ON_RESUMING}
        progress = Progress(outputs.progress, flags | vars(outputs) | options)
    if resume:
        if progress is None:
            raise InputError("--resume is for files, and needs --events FILE or --report DIR.")
        progress.load()
    other_inputs = [
        str(path) for path in (*sources, background, *map(context.params.get, ZONE_OPTIONS)) if path
    ]
    plans = make_plans(found, outputs, join=join, progress=progress, other_inputs=other_inputs)
    records = Records(plans, outputs, progress, Report(report, clips, before, after) if report else None)
    if not run.all(plans, records, jobs):
        raise typer.Exit(1)
