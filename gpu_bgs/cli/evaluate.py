"""`gpu-bgs evaluate`."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from gpu_bgs.cli.flags import BackendFlag, ThreadsFlag, with_detector_options
from gpu_bgs.cli.messages import progress, report_error
from gpu_bgs.cli.outputs import prepare_outputs
from gpu_bgs.errors import InputError

if TYPE_CHECKING:
    from gpu_bgs.evaluation.contestants import Contestant
    from gpu_bgs.evaluation.datasets import Clip

log = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")


@with_detector_options
def evaluate(
    dataset: Annotated[
        Path,
        typer.Argument(
            metavar="DATASET", help="CDnet's folders, or videos such as NAME.mp4 beside NAME.truth.mkv."
        ),
    ],
    *,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Only these clips or categories.")
    ] = None,
    results: Annotated[
        list[str] | None, typer.Option(metavar="NAME=DIR", help="Also score these stored masks. Repeatable.")
    ] = None,
    peers: Annotated[bool, typer.Option(help="Run OpenCV's MOG2 and KNN too.")] = True,
    relight: Annotated[
        bool, typer.Option("--relight", help="Add a sudden, seeded change of light every 40 frames.")
    ] = False,
    roc: Annotated[
        bool, typer.Option("--roc", help="Run the paper's experiment instead: ROC curves, AUC, comparagrams.")
    ] = False,
    roc_step: Annotated[
        int, typer.Option(min=1, metavar="N", help="--roc uses every Nth labelled frame.")
    ] = 10,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where --roc writes its plots.")
    ] = Path("roc"),
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every figure as JSON, not as tables.")
    ] = False,
    backend: BackendFlag = "auto",
    threads: ThreadsFlag = None,
    options: dict[str, Any],
) -> None:
    """Score the detector on labelled footage by CDnet's rules, beside OpenCV's MOG2 and KNN."""
    import cv2

    from gpu_bgs.backends import get_backend
    from gpu_bgs.evaluation import tables
    from gpu_bgs.evaluation.datasets import find_clips

    if roc and (unused := [*options.keys() - {"phi"}, *["results"] * bool(results)]):
        flag = "--" + min(unused).replace("_", "-")
        raise InputError(f"{flag} has no effect on --roc, which runs no detector. Leave one of them out.")
    if relight and results:
        raise InputError("Stored masks have not seen the light that --relight adds. Leave one of them out.")
    clips = find_clips(dataset, [name.strip() for names in only or [] for name in names.split(",")])
    for clip in clips:
        clip.fps, clip.relight = options.get("fps"), relight
    if threads:
        cv2.setNumThreads(threads)
    arguments = {"backend": backend, "threads": threads, **options}
    report: dict[str, Any] = {
        "backend": get_backend(backend, threads).name,
        "options": options,
        "relight": relight,
    }

    if roc:
        report |= _roc(clips, roc_step, output, arguments)
    else:
        report |= _accuracy(clips, _contestants(clips, arguments, peers, results or []))
    if as_json:
        print(json.dumps(report, indent=2))
    elif roc:
        tables.print_auc(report["auc"])
    else:
        tables.print_accuracy(report["methods"])
    if report["failed"]:
        raise typer.Exit(1)


def _contestants(
    clips: list[Clip], arguments: dict[str, Any], peers: bool, results: list[str]
) -> dict[str, Contestant]:
    from gpu_bgs.evaluation.contestants import OURS, PEERS, Ours, Peer, Stored

    contestants: dict[str, Contestant] = {
        OURS: Ours(arguments),
        **{name: Peer(name) for name in PEERS if peers},
    }
    for entry in results:
        name, _, place = entry.partition("=")
        if not (name and place):
            raise InputError(f"--results takes NAME=DIR, such as SuBSENSE=results/subsense; got {entry!r}.")
        if name in contestants:
            raise InputError(f"{name} is already in the table. Give --results another name.")
        contestants[name] = stored = Stored(Path(place).expanduser(), only_clip=len(clips) == 1)
        for clip in clips:
            stored.locate(clip)
    return contestants


def _accuracy(clips: list[Clip], contestants: dict[str, Contestant]) -> dict[str, Any]:
    from gpu_bgs.evaluation.accuracy import score_clip, summarise

    scored, failed = _each_clip(clips, lambda clip, advance: score_clip(clip, contestants, advance))
    return {
        "methods": {name: summarise([each[name] for each in scored]) for name in contestants},
        "failed": failed,
    }


def _roc(clips: list[Clip], step: int, output: Path, arguments: dict[str, Any]) -> dict[str, Any]:
    from gpu_bgs.evaluation.roc import run_experiment, summarise

    curves, comparagrams = output / "roc.png", output / "comparagrams.png"
    if can_plot := find_spec("matplotlib"):
        prepare_outputs([], files=[curves, comparagrams])
    else:
        log.warning("There will be no plots, which need matplotlib: pip install 'gpu-bgs[plot]'")
    experiments, failed = _each_clip(
        clips, lambda clip, advance: run_experiment(clip, step=step, advance=advance, **arguments)
    )
    if can_plot:
        from gpu_bgs.evaluation.plots import plot_comparagrams, plot_curves

        plot_curves(experiments, curves)
        plot_comparagrams(experiments, comparagrams)
        log.info("Wrote %s and %s", curves, comparagrams)
    return {"auc": summarise(experiments), "failed": failed}


def _each_clip(
    clips: list[Clip], work: Callable[[Clip, Callable[[int], None]], Outcome]
) -> tuple[list[Outcome], list[str]]:
    """The outcomes, and the titles of the clips that failed. One bad clip does not lose a long run."""
    outcomes, failed, frames = [], [], 0
    for clip in clips:
        with suppress(InputError):  # Reported when its turn comes.
            frames += clip.estimate_length()
    with progress("Scoring", frames) as advance:
        for clip in clips:
            try:
                outcomes.append(work(clip, advance))
            except InputError as error:
                report_error(InputError(f"{clip.title} is left out: {error}"))
                failed.append(clip.title)
    if not outcomes:
        raise typer.Exit(1)
    return outcomes, failed
