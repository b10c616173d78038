"""`gpu-bgs serve` under many RTSP cameras. Prints the figures of the table in docs/deployment.md.

    python -m benchmarks.serve_load                  # 32 cameras for ten minutes, then 200 streams for three
    python -m benchmarks.serve_load 8x1920x1080@15 --seconds 120 --kbits 3000 --max-fps 5

It needs Linux and `mediamtx`. The RTSP server and the cameras run on the same machine, and are not counted.
"""

import argparse
import contextlib
import re
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.serve.rig import RtspServer, Server, film

STANDARD = {"32x640x360@5": 600, "200x160x120@1": 180}
FILM_SECONDS = 20
COLUMNS = (
    "Cameras",
    "Run",
    "Frames",
    "Dropped",
    "Reconnects",
    "Event delay: median, 99%",
    "Cores busy",
    "Cameras per core",
    "Memory: settled, highest, at the end",
    "Memory per camera",
    "Saved model",
)


class Reading(NamedTuple):
    time: float
    cpu: float
    megabytes: float
    frames: float


def total(server, metric):
    return sum(sample.value for sample in server.samples(metric))


def read(server):
    cpu, memory = total(server, "process_cpu_seconds_total"), total(server, "process_resident_memory_bytes")
    return Reading(time.monotonic(), cpu, memory / 1e6, total(server, "gpu_bgs_frames_total"))


def time_events(events, delays):
    """From a frame's decoding until a client has its event. `motion_end` waits for `event_gap` by design."""
    with contextlib.suppress(OSError):
        for event in events:
            if event["type"] in ("motion_start", "motion_update"):
                delays.append(time.time() - event["time"])


def measure(case, seconds, folder, settings, options, kbits):
    count, width, height, fps = map(int, re.split("[x@]", case))
    walks = [(6, 11), (14, 18)]
    video = film(
        folder / "room.mp4", size=(width, height), fps=fps, seconds=FILM_SECONDS, walks=walks, kbits=kbits
    )
    with contextlib.closing(RtspServer(folder)) as rtsp:
        names = [f"camera{index}" for index in range(count)]
        cameras = {name: {"source": rtsp.publish(name, video), **options} for name in names}
        rtsp.wait_for_cameras()
        # It starts without them, to learn what an idle server takes.
        with Server(folder, {"none": "none.mp4"}, **settings) as server:
            server.wait_for_state("down")
            idle, delays = read(server), []
            threading.Thread(target=time_events, args=(server.stream(), delays), daemon=True).start()
            server.reload(cameras)
            time.sleep(min(60, seconds / 2))
            readings = [read(server)]
            while (left := idle.time + seconds - readings[-1].time) > 0:
                time.sleep(min(left, 15))  # As often as Prometheus usually asks.
                readings.append(read(server))
            dropped = total(server, "gpu_bgs_dropped_frames_total")
            reconnects = total(server, "gpu_bgs_reconnects_total")
            server.stop()

    settled, last, highest = readings[0], readings[-1], max(reading.megabytes for reading in readings)
    cores = (last.cpu - settled.cpu) / (last.time - settled.time)
    kept_up_with = (
        (last.frames - settled.frames) / (last.time - settled.time) / min(fps, options.get("max_fps", fps))
    )
    median, worst = np.percentile(delays or [np.nan], [50, 99]) * 1000
    kilobits = video.stat().st_size * 8 / FILM_SECONDS / 1e3
    return (
        f"{count} at {width}×{height}, {fps} frames/s, {kilobits:,.0f} kbit/s",
        f"{seconds} s",
        f"{last.frames:,.0f}",
        f"{dropped:,.0f}",
        f"{reconnects:,.0f}",
        f"{median:.0f} ms, {worst:.0f} ms ({len(delays):,} events)",
        f"{cores:.2f}",
        f"{kept_up_with / cores:.0f}",
        f"{settled.megabytes:.0f}, {highest:.0f}, {last.megabytes:.0f} MB",
        f"{(last.megabytes - idle.megabytes) / count:.1f} MB",
        f"{(folder / 'state' / 'camera0.npz').stat().st_size / 1e6:.1f} MB",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=STANDARD, metavar="COUNTxWIDTHxHEIGHT@FPS")
    parser.add_argument("--seconds", type=int, help="of each run")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--save-every", type=float, default=300)
    parser.add_argument("--kbits", type=int, help="per second of each camera; by default, constant quality")
    parser.add_argument("--max-height", type=int)
    parser.add_argument("--max-fps", type=float)
    arguments = parser.parse_args()
    options = {name: value for name in ("max_height", "max_fps") if (value := getattr(arguments, name))}
    settings = {"backend": arguments.backend, "save_every": arguments.save_every}
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as folder:
            row = measure(
                case,
                arguments.seconds or STANDARD.get(case, 120),
                Path(folder),
                settings,
                options,
                arguments.kbits,
            )
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
