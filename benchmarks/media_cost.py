"""What snapshots and clips cost a server. Prints the table in docs/delivery.md.

    python -m benchmarks.media_cost [COUNTxWIDTHxHEIGHT@FPS] [--kbits N] [--seconds N]

Three servers watch the same RTSP cameras at the same time, so that other load affects them alike. The film is
that of `serve_load`. It needs Linux and `mediamtx`.
"""

import argparse
import contextlib
import re
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.serve_load import FILM_SECONDS, WALKS
from tests.serve.rig import RtspServer, Server, film

# The second fills the ring of packets.
STANDARD = [("8x640x360@5", None), ("4x640x360@10", 12_000)]
VARIANTS = {
    "Neither": {"snapshots": False},
    "Snapshots": {},
    "Snapshots and clips": {"clips": True},
}


def usage(server):
    """CPU seconds and megabytes, of the server and its workers."""
    main = psutil.Process(server.process.pid)
    processes = [main, *main.children(recursive=True)]
    cpu = sum(sum(process.cpu_times()[:2]) for process in processes)
    return cpu, sum(process.memory_info().rss for process in processes) / 1e6


def measure(cameras, kbits, seconds, folder):
    count, width, height, fps = map(int, re.split("[x@]", cameras))
    video = film(
        folder / "room.mp4", size=(width, height), fps=fps, seconds=FILM_SECONDS, walks=WALKS, kbits=kbits
    )
    with contextlib.ExitStack() as running:
        rtsp = running.enter_context(contextlib.closing(RtspServer(folder)))
        sources = {f"camera{index}": rtsp.publish(f"camera{index}", video) for index in range(count)}
        rtsp.wait_for_cameras()
        servers = []
        for variant, options in VARIANTS.items():
            (folder / variant).mkdir()
            tables = {name: {"source": source, **options} for name, source in sources.items()}
            servers.append(running.enter_context(Server(folder / variant, tables, workers=1)))
        for server in servers:
            server.wait_for_state("up")
        first = [usage(server) for server in servers]
        time.sleep(seconds)
        last = [usage(server) for server in servers]
        events = len(servers[-1].events(None, "motion_end"))
    cpu = [end[0] - start[0] for start, end in zip(first, last, strict=True)]
    added = [
        f"{cpu[index] / cpu[0] - 1:+.1%} CPU, {(last[index][1] - last[0][1]) / count:+.1f} MB a camera"
        for index in (1, 2)
    ]
    kilobits = video.stat().st_size * 8 / FILM_SECONDS / 1e3
    return f"{count} at {width}×{height}, {fps} frames/s, {kilobits:,.0f} kbit/s", str(events), *added


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cameras", nargs="?", metavar="COUNTxWIDTHxHEIGHT@FPS")
    parser.add_argument("--kbits", type=int, help="per second of each camera; by default, constant quality")
    parser.add_argument("--seconds", type=int, default=2 * FILM_SECONDS, help="of each case")
    arguments = parser.parse_args()
    print("| Cameras | Motion events |", " | ".join(list(VARIANTS)[1:]), "|\n|---|---|---|---|")
    for cameras, kbits in [(arguments.cameras, arguments.kbits)] if arguments.cameras else STANDARD:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(measure(cameras, kbits, arguments.seconds, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
