"""Decoding on the GPU: its pictures, a damaged file, and cameras per card through the server.

    python -m benchmarks.gpu_decoding [--backend cpu] [--cameras 16]

It fails if the GPU did not decode, or if its pictures differ from the CPU's. With `--backend cpu` it is a
rehearsal, in which the CPU takes both parts.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np

import gpu_bgs
from benchmarks.camera_video import FPS, mostly_quiet
from benchmarks.timing import print_table
from gpu_bgs.backends import get_backend, to_host
from gpu_bgs.video.sources import open_source
from tests.serve.rig import Server
from tests.video.footage import encode, scene

MOST_LEVELS_APART = 3  # on average; the two conversions interpolate chroma differently


def picture_rows(folder, device):
    hevc = {"x265-params": "log-level=none"}
    videos = {
        "H.264": encode(folder / "a.mp4", scene(320, 240)),
        "H.264, turned": encode(folder / "b.mp4", scene(320, 240), rotation=90),
        "H.265, 10 bits": encode(folder / "c.mp4", scene(320, 240), "libx265", "yuv420p10le", options=hevc),
        "MJPEG, 321×241": encode(folder / "d.avi", scene(321, 241), "mjpeg", "yuvj420p"),
    }
    for name, path in videos.items():
        with open_source(path, device=device) as ours, open_source(path) as theirs:
            apart = max(
                np.abs(to_host(frame.image) / frame.white - other.image / other.white).mean() * 255
                for frame, other in zip(ours, theirs, strict=True)
            )
        passed = ours.decoder == device and apart <= MOST_LEVELS_APART
        yield {"Video": name, "Decoded on": ours.decoder, "Levels from the CPU's": apart, "Passed": passed}


def damage_rows(video, device):
    """The damage is in the quiet start, so any box is a false one."""
    with av.open(video) as container:
        packet = bytes(next(packet for packet in container.demux() if packet.is_keyframe and packet.pts))
    middle, damaged = len(packet) // 2, video.with_stem("damaged")
    damaged.write_bytes(video.read_bytes().replace(packet, packet[:middle] + bytes(len(packet) - middle), 1))
    for decoder in dict.fromkeys(["cpu", device]):
        subtractor, flagged, boxed = gpu_bgs.BackgroundSubtractor(backend=device), 0, 0
        with open_source(damaged, device=decoder, end=5) as source:
            for frame in source:
                flagged += frame.corrupt
                boxed += not frame.corrupt and len(subtractor.detect(frame.pixels, time=frame.time).boxes) > 0
        yield {
            "A damaged file, decoded on": source.decoder,
            "Frames flagged": flagged,
            "Frames with false boxes": boxed,
        }


def camera_rows(video, device, cameras, seconds):
    """Recordings are read as fast as they can be, so the rate is the machine's limit."""
    for decoder in dict.fromkeys(["cpu", device.partition(":")[0]]):
        tables = {f"camera{index}": {"source": str(video), "decoder": decoder} for index in range(cameras)}
        with tempfile.TemporaryDirectory() as folder, Server(Path(folder), tables, backend=device) as server:

            def reading():
                totals = ("gpu_bgs_frames_total", "process_cpu_seconds_total")
                return np.array(
                    [time.monotonic(), *(sum(s.value for s in server.samples(name)) for name in totals)]
                )

            server.wait_for_state("up")
            first = reading()
            time.sleep(seconds)
            elapsed, frames, cpu = reading() - first
            server.stop()
        yield {
            "`decoder`": decoder,
            "Frames a second": frames / elapsed,
            f"Cameras at {FPS} frames/s": frames / elapsed / FPS,
            "Cores busy": cpu / elapsed,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--cameras", type=int, default=16, help="that the server reads at once")
    parser.add_argument("--seconds", type=float, default=10, help="for which each decoder is timed")
    parser.add_argument("--height", type=int, default=1080, help="of the cameras' video")
    arguments = parser.parse_args()
    device, size = get_backend(arguments.backend).name, (arguments.height * 16 // 9, arguments.height)
    with tempfile.TemporaryDirectory() as folder:
        print_table(pictures := list(picture_rows(Path(folder), device)))
        video = mostly_quiet(Path(folder, "room.mp4"), 600, size)
        print_table(damage_rows(video, device))
        print_table(camera_rows(video, device, arguments.cameras, arguments.seconds))
    sys.exit(not all(row["Passed"] for row in pictures))


if __name__ == "__main__":
    main()
