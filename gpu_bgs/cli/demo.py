"""`gpu-bgs demo`."""

from pathlib import Path
from typing import Annotated

import typer

from gpu_bgs.cli.flags import BackendFlag, ThreadsFlag
from gpu_bgs.cli.messages import progress
from gpu_bgs.cli.outputs import prepare_outputs


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write demo.mp4 and demo.jpg.")
    ] = Path("demo"),
    backend: BackendFlag = "auto",
    threads: ThreadsFlag = None,
) -> None:
    """Run gpu_bgs beside OpenCV's MOG2 on a generated scene whose light keeps changing."""
    from gpu_bgs.evaluation.demo import FRAMES, run_demo
    from gpu_bgs.evaluation.tables import figure, print_table

    video, picture = output / "demo.mp4", output / "demo.jpg"
    prepare_outputs([], files=[video, picture])
    with progress("Filming", FRAMES) as advance:
        counts = run_demo(video, picture, advance, backend=backend, threads=threads)
    shown = ("f_measure", "precision", "recall")
    rows = ([name, *(figure(tally.metrics()[metric]) for metric in shown)] for name, tally in counts.items())
    print_table(["Detector", "F", "Precision", "Recall"], rows)
    print(f"Wrote {video} and {picture}")
