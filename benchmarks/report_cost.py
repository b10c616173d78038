"""What `--report` adds to a run of `gpu-bgs detect`.

    python -m benchmarks.report_cost

The video is a generated room in which someone walks half of the time, with an event every 6 s: far busier
than most cameras. Start-up is left out, since it would make the report's share look smaller.
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

import av
import cv2

from benchmarks.footage import SIZES
from benchmarks.timing import print_table
from gpu_bgs.cli import main as gpu_bgs
from gpu_bgs.evaluation.synthetic import Scene, Walker

FPS, PERIOD = 15, 6
SHAPES = [
    "--zones",
    '{"floor": [[0, 0.3], [1, 0.3], [1, 1], [0, 1]]}',
    "--lines",
    '{"a": [[0.5, 0], [0.5, 1]]}',
]


def make_video(path: Path, size: tuple[int, int], events: int) -> None:
    """One passage is encoded, and its packets are repeated."""
    scene = Scene([Walker([(2.5, 0.05, 0.9), (5.5, 0.95, 0.9)])], size=(640, 360))
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "bf": "0", "g": str(2 * FPS), "crf": "23"}
        stream = container.add_stream("libx264", FPS, options, width=size[0], height=size[1])
        frames = (cv2.resize(shot.frame, size) for shot in scene.film(PERIOD, fps=FPS))
        packets = [p for frame in frames for p in stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24"))]
        for number, packet in enumerate([*packets, *stream.encode()] * events):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
            copy.pts = copy.dts = number
            container.mux(copy)


def run(*arguments: object) -> tuple[float, float]:
    """Seconds on the clock, and of CPU time."""
    clock, cpu = time.perf_counter(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said := io.StringIO()):
        try:
            gpu_bgs(["detect", *map(str, arguments), *SHAPES])
        except SystemExit as end:
            assert not end.code, said.getvalue()
    return time.perf_counter() - clock, time.process_time() - cpu


def measure(name: str, events: int, runs: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        make_video(video := Path(folder, "room.mp4"), SIZES[name], events)
        run(video, "--end", PERIOD, "--report", Path(folder, "compiles the kernels"))
        rounds = [(run(video), run(video, "--report", Path(folder, str(n)))) for n in range(runs)]
        found = len(Path(folder, "0/events.csv").read_text("utf-8").splitlines()) - 1
    row: dict[str, object] = {"Video": f"{name}, {events * PERIOD} s", "Events": str(found)}
    for index, kind in enumerate(("Seconds", "CPU seconds")):
        plain, reported = (min(pair[which][index] for pair in rounds) for which in (0, 1))
        row |= {kind: plain, f"{kind} added": f"{reported / plain - 1:+.0%}"}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=3, help="the best one counts")
    runs = parser.parse_args().runs
    print_table(measure(name, events, runs) for name, events in (("360p", 30), ("1080p", 10)))


if __name__ == "__main__":
    main()
