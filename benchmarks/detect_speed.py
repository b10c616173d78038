"""Time `gpu-bgs detect`, as a whole process, beside a plain OpenCV MOG2 loop and DVR-Scan.

    python -m benchmarks.detect_speed FOOTAGE.mp4 [--dvr-scan PATH/TO/dvr-scan]

FOOTAGE is any clip from a fixed camera. It is enlarged, given fresh sensor noise, and encoded as a camera
would, as 1080p H.264 and as 4K HEVC. The programs then take turns, and the best of each one's runs counts.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from gpu_bgs.video.sources import open_source

FPS = 25
MOG2_LOOP = """
import sys, cv2
capture, subtractor = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2()
while (frame := capture.read()[1]) is not None:
    subtractor.apply(frame)
"""
# A child's peak memory starts at its parent's, so the parent must be a small process.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Format:
    size: tuple[int, int]
    frames: int
    encoder: str
    bit_rate: int
    options: dict[str, str]


FORMATS = {
    "1080p-h264": Format((1920, 1080), 500, "libx264", 4_000_000, {"preset": "veryfast"}),
    "4k-hevc": Format(
        (3840, 2160), 150, "libx265", 10_000_000, {"preset": "ultrafast", "x265-params": "log-level=none"}
    ),
}


def make_video(footage: Path, path: Path, kind: Format) -> None:
    width, height = kind.size
    random = np.random.default_rng(0)
    noise = random.integers(0, 5, (2 * height, width, 3), np.uint8)
    with open_source(footage) as source, av.open(path, "w") as container:
        options = kind.options | {"g": str(2 * FPS), "bf": "0"}
        stream = container.add_stream(
            kind.encoder, FPS, options, width=width, height=height, bit_rate=kind.bit_rate
        )
        for frame in itertools.islice(itertools.cycle(source), kind.frames):
            top = random.integers(height)
            image = cv2.add(cv2.resize(frame.image, kind.size), noise[top : top + height])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())


def run(command: list[str]) -> tuple[float, float]:
    """Seconds from start to exit, and peak memory in MB."""
    done = subprocess.run([sys.executable, "-c", _MEASURE, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"Failed: {' '.join(command)}\n{done.stderr}")
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("footage", type=Path)
    parser.add_argument(
        "--dvr-scan", help="DVR-Scan's command; install it apart, as it brings its own OpenCV"
    )
    parser.add_argument("--only", choices=FORMATS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the videos for the next run")
    arguments = parser.parse_args()

    ours = [sys.executable, "-m", "gpu_bgs", "detect", "--backend", arguments.backend]
    programs = {"gpu-bgs detect": ours, "VideoCapture and MOG2": [sys.executable, "-c", MOG2_LOOP]}
    if arguments.dvr_scan:
        programs["DVR-Scan, its defaults"] = [arguments.dvr_scan, "--scan-only", "--quiet", "--input"]
    run([*ours, "--end", "1", str(arguments.footage)])  # Fills the compile cache.

    print(
        "| Video | Program | Seconds | Frames/s | Speed against MOG2 | Peak MB |\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for name in [arguments.only] if arguments.only else FORMATS:
            path = Path(arguments.keep or scratch) / f"{arguments.footage.stem}-{name}.mp4"
            if not path.exists():
                make_video(arguments.footage, path, FORMATS[name])
            rounds = [
                {program: run([*command, str(path)]) for program, command in programs.items()}
                for _ in range(arguments.runs)
            ]
            best = {program: min(times[program] for times in rounds) for program in programs}
            for program, (seconds, memory) in best.items():
                rate, ratio = FORMATS[name].frames / seconds, best["VideoCapture and MOG2"][0] / seconds
                print(f"| {name} | {program} | {seconds:.1f} | {rate:.0f} | {ratio:.2f}× | {memory:.0f} |")


if __name__ == "__main__":
    main()
