"""The CPU time of `gpu-bgs detect` over that of decoding alone. Prints a table of docs/speed.md.

    python -m benchmarks.detect_cost [VIDEO]

Without VIDEO: four minutes of a generated room in 1080p H.264, which somebody crosses once a minute. Each
program is a whole process on one thread, start-up included, and the least of its runs counts.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.camera_video import mostly_quiet
from benchmarks.timing import print_table

DECODE = """
import sys, av
with av.open(sys.argv[1]) as container:
    container.streams.video[0].thread_count = 1
    for frame in container.decode(video=0):
        pass
"""
DETECT = ["-m", "gpu_bgs", "detect", "--backend", "cpu", "--threads", "1"]
PROGRAMS = {
    "Decoding alone": ["-c", DECODE],
    "`detect`": DETECT,
    "`detect --idle-interval 2`": [*DETECT, "--idle-interval", "2"],
}


def run(arguments):
    """Return the CPU seconds, and the start and end of each motion event."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr)
    events = map(json.loads, done.stdout.splitlines())
    spans = [(event["start"], event["time"]) for event in events if event["type"] == "motion_end"]
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, spans


def rows(video, runs):
    run([*DETECT, "--end", "1", video])  # Fills the compile cache.
    rounds = [{name: run([*program, video]) for name, program in PROGRAMS.items()} for _ in range(runs)]
    best = {name: min(results[name] for results in rounds) for name in PROGRAMS}
    for name, (seconds, spans) in best.items():
        same = "" if name == "`detect`" else ", the same" if spans == best["`detect`"][1] else ", others"
        yield {
            "Program": name,
            "CPU seconds": seconds,
            "Over decoding alone": f"{seconds / best['Decoding alone'][0]:.2f}",
            "Motion events": None if name == "Decoding alone" else f"{len(spans)}{same}",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", nargs="?", type=Path)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--seconds", type=int, default=240, help="of the generated video")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        video = arguments.video or mostly_quiet(Path(folder, "room.mp4"), arguments.seconds)
        print_table(rows(str(video), arguments.runs))


if __name__ == "__main__":
    main()
