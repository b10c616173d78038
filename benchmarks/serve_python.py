"""The Python that a worker runs for each frame. Prints a table of docs/deployment.md.

    python -m benchmarks.serve_python

Python runs on one core in each process, so this bounds a worker's frames per second on any hardware. The
frames are so small that decoding them and the kernels take next to nothing, and both are counted too: the
figure is all of the process's CPU time, from reading a packet to the results that go to the server.
"""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.serve.config import load_config
from gpu_bgs.serve.workers.worker import Worker
from tests.serve.rig import film


def microseconds_per_frame(video, count, backend):
    config = load_config({"cameras": {str(index): {"source": video} for index in range(count)}})
    states = [CameraState.begin(settings) for settings in config.cameras.values()]
    with contextlib.closing(Worker(backend, 1)) as worker:
        for settings, state in zip(config.cameras.values(), states, strict=True):
            worker.add(settings, state, [])

        def run_until(frames):
            while states[0].frames < frames:
                worker.step(0.1)
            return time.process_time(), sum(state.frames for state in states)

        (began, first), (ended, last) = run_until(80), run_until(80 + 4000 // count)
    return 1e6 * (ended - began) / (last - first)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backend", default="auto")
    backend = parser.parse_args().backend
    print("| CPU time for each frame of 32×24 | 1 camera | 16 cameras |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, walks in {"Nothing moves": [], "Someone walks by, half of the time": [(2, 6)]}.items():
            video = film(Path(folder) / "tiny.h264", size=(32, 24), walks=walks)
            video.write_bytes(video.read_bytes() * 60)
            costs = [f"{microseconds_per_frame(video, count, backend):.0f} µs" for count in (1, 16)]
            print("|", " | ".join([name, *costs]), "|", flush=True)


if __name__ == "__main__":
    main()
