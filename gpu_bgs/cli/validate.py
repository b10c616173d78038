"""`gpu-bgs validate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from gpu_bgs.cli.flags import ThreadsFlag, with_detector_options
from gpu_bgs.cli.messages import progress
from gpu_bgs.cli.outputs import prepare_outputs
from gpu_bgs.errors import InputError


@with_detector_options
def validate(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]", help="A video or a folder of frames.  [default: a generated scene]"
        ),
    ] = None,
    *,
    require: Annotated[
        list[str] | None, typer.Option(metavar="BACKEND", help="Fail if this backend cannot run. Repeatable.")
    ] = None,
    frames: Annotated[int, typer.Option(min=2, help="How many frames the detector runs over.")] = 60,
    picture: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a picture of the differences, such as diff.png."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every figure as JSON, not as tables.")
    ] = False,
    threads: ThreadsFlag = None,
    options: dict[str, Any],
) -> None:
    """Check every backend that runs here against the NumPy reference. Exits with 1 if they disagree."""
    from gpu_bgs.backends import get_backend
    from gpu_bgs.evaluation.tables import print_validation
    from gpu_bgs.evaluation.validation import runs
    from gpu_bgs.evaluation.validation.agreement import TOLERANCES
    from gpu_bgs.evaluation.validation.picture import draw_differences
    from gpu_bgs.evaluation.validation.workloads import generated_clip, read_clip, workloads
    from gpu_bgs.video.stills import IMAGE_SUFFIXES, write_image

    for name in require or []:
        get_backend(name, threads)
    if picture and picture.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"Cannot write a picture to {picture}. End its name in .png.")
    prepare_outputs([source] if source else [], files=[picture])
    chosen = workloads(read_clip(source, frames) if source else generated_clip(frames), options)
    backends, not_tried = runs.find_backends(threads)
    with progress("Validating", len(chosen)) as advance:
        validations = runs.validate(backends, chosen, advance)

    report = {
        "passed": all(validation.passed for validation in validations),
        "tolerances": TOLERANCES._asdict(),
        "backends": {validation.backend.name: validation.as_dict() for validation in validations},
        "not_tried": not_tried,
    }
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_validation(report)
    if picture and validations:
        write_image(picture, draw_differences(validations))
    if not report["passed"]:
        raise typer.Exit(1)
