"""`gpu-bgs serve` under many RTSP cameras. Prints a column of the table in docs/deployment.md for each case.

    python -m benchmarks.serve_load                      # the table's cases, a minute each
    python -m benchmarks.serve_load 8x1920x1080@15 --kbits 3000 max_fps=5 clips=true --seconds 120

It needs Linux and `mediamtx`. The RTSP server and the cameras run on the same machine, and are not counted.
Beside the server, another process only decodes the same streams; the two CPU times are compared.
"""

import argparse
import contextlib
import multiprocessing
import re
import tempfile
import threading
import time
import tomllib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import av
import numpy as np
import psutil

from tests.serve.rig import PASSWORD, RtspServer, Server, film

FILM_SECONDS = 20
WALKS = [(6, 11), (14, 18)]


class Case(NamedTuple):
    cameras: str
    options: dict
    kbits: int | None = None
    quiet: bool = False


STANDARD = [
    Case("32x640x360@5", {}),
    Case("8x1920x1080@15", {"max_fps": 5}, 3000),
    Case("8x1920x1080@15", {"max_fps": 5, "idle_interval": 2}, 3000, quiet=True),
]


class Reading(NamedTuple):
    time: float
    cpu: float
    decoding_cpu: float
    decoded: int
    megabytes: float
    frames: float


def total(server, metric):
    return sum(sample.value for sample in server.samples(metric))


def read(server, decoder):
    cpu, memory = total(server, "process_cpu_seconds_total"), total(server, "process_resident_memory_bytes")
    return Reading(time.monotonic(), cpu, *decoder(), memory / 1e6, total(server, "gpu_bgs_frames_total"))


def only_decode(urls, frames):
    def decode(url):
        with av.open(url, options={"rtsp_transport": "tcp"}) as container:
            container.streams.video[0].codec_context.thread_count = 1
            for _ in container.decode(video=0):
                with frames.get_lock():
                    frames.value += 1

    threads = [threading.Thread(target=decode, args=(url,)) for url in urls]
    for thread in threads:
        thread.start()


@contextlib.contextmanager
def decoding_alone(sources):
    """Yields a function that gives the CPU time and the frames so far."""
    urls = [source.replace("${CAMERA_PASSWORD}", quote(PASSWORD, safe="")) for source in sources]
    context = multiprocessing.get_context("spawn")
    frames = context.Value("q")
    process = context.Process(target=only_decode, args=(urls, frames))
    process.start()
    try:
        yield lambda: (sum(psutil.Process(process.pid).cpu_times()[:2]), frames.value)
    finally:
        process.kill()


def time_events(events, delays):
    """From a frame's decoding until a client has its event. Starts and ends are dated back by design."""
    with contextlib.suppress(OSError):
        for event in events:
            if event["type"] == "motion_update":
                delays.append(time.time() - event["time"])


def measure(case, seconds, folder, settings):
    count, width, height, fps = map(int, re.split("[x@]", case.cameras))
    walks = [] if case.quiet else WALKS
    video = film(
        folder / "room.mp4",
        size=(width, height),
        fps=fps,
        seconds=FILM_SECONDS,
        walks=walks,
        kbits=case.kbits,
    )
    with contextlib.closing(RtspServer(folder)) as rtsp:
        sources = {f"camera{index}": rtsp.publish(f"camera{index}", video) for index in range(count)}
        rtsp.wait_for_cameras()
        # It starts with missing files in their place, to learn what it takes with no camera up.
        with (
            decoding_alone(sources.values()) as decoder,
            Server(folder, dict.fromkeys(sources, "none.mp4"), **settings) as server,
        ):
            server.wait_for_state("down")
            idle, delays = read(server, decoder), []
            threading.Thread(target=time_events, args=(server.stream(), delays), daemon=True).start()
            server.reload({name: {"source": source, **case.options} for name, source in sources.items()})
            time.sleep(min(60, seconds / 3))
            readings = [read(server, decoder)]
            while (left := idle.time + seconds - readings[-1].time) > 0:
                time.sleep(min(left, 15))  # As often as Prometheus usually asks.
                readings.append(read(server, decoder))
            dropped = total(server, "gpu_bgs_dropped_frames_total")
            reconnects = total(server, "gpu_bgs_reconnects_total")
            workers = total(server, "gpu_bgs_workers")
            server.stop()

    settled, last, highest = readings[0], readings[-1], max(reading.megabytes for reading in readings)
    memory = ", ".join(f"{each:.0f}" for each in (settled.megabytes, highest, last.megabytes))
    cpu = last.cpu - settled.cpu
    cores = cpu / (last.time - settled.time)
    if last.decoded - settled.decoded < 0.9 * count * fps * (last.time - settled.time):
        raise RuntimeError(
            "The process that only decodes did not keep up, so nothing can be compared with it."
        )
    kept_up_with = count * last.frames / (last.frames + dropped)
    delay = ", ".join(f"{1000 * value:.0f} ms" for value in np.percentile(delays, [50, 99])) if delays else ""
    kilobits = video.stat().st_size * 8 / FILM_SECONDS / 1e3
    return {
        "Cameras": f"{count} {'quiet' if case.quiet else 'busy'}",
        "Video": f"{width}×{height}, {fps} frames/s, {kilobits:,.0f} kbit/s",
        "Options": ", ".join(f"`{name} = {str(value).lower()}`" for name, value in case.options.items()),
        "Frames analysed": f"{last.frames:,.0f}",
        "Dropped frames, reconnects": f"{dropped:,.0f}, {reconnects:,.0f}",
        "Event delay: median, 99%": delay,
        "Cores busy": f"{cores:.2f}",
        "CPU time over decoding alone": f"{cpu / (last.decoding_cpu - settled.decoding_cpu):.2f}",
        "**Cameras per core**": f"**{kept_up_with / cores:.0f}**",
        "Memory with no camera up": f"{idle.megabytes:.0f} MB, with {workers:.0f} workers",
        "Memory: settled, highest, at the end": f"{memory} MB",
        "**Memory per camera**": f"**{(last.megabytes - idle.megabytes) / count:.1f} MB**",
        "Saved model": f"{(folder / 'state' / 'camera0.npz').stat().st_size / 1e6:.1f} MB",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cameras", nargs="?", metavar="COUNTxWIDTHxHEIGHT@FPS")
    parser.add_argument("options", nargs="*", metavar="KEY=VALUE", help="of each camera, as in TOML")
    parser.add_argument("--seconds", type=int, default=60, help="of each run; the first third is not counted")
    parser.add_argument("--kbits", type=int, help="per second of each camera; by default, constant quality")
    parser.add_argument("--quiet", action="store_true", help="nobody walks by")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_intermixed_args()
    options = tomllib.loads("\n".join(arguments.options))
    cases = (
        [Case(arguments.cameras, options, arguments.kbits, arguments.quiet)]
        if arguments.cameras
        else STANDARD
    )
    settings = {"backend": arguments.backend, "workers": arguments.workers or "auto"}
    columns = []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(case, arguments.seconds, Path(folder), settings))
    for index, row in enumerate(columns[0]):
        print("|", " | ".join([row, *(column[row] for column in columns)]), "|")
        if index == 0:
            print("|---" * (len(columns) + 1) + "|")


if __name__ == "__main__":
    main()
