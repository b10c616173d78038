"""The Python that a worker runs for each frame. Prints a table of docs/deployment.md.

    python -m benchmarks.serve_python

Python runs on one core in each process, so this bounds a worker's frames per second on any hardware. It is
the process's CPU time from reading a packet to the results that go to the server, less the time in the
kernels and in a bare decoding loop, which both run without the interpreter's lock. The frames are tiny, so
that little is subtracted.
"""

import contextlib
import tempfile
import time
from pathlib import Path

import av

from benchmarks.timing import print_table
from gpu_bgs.backends import get_backend
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.serve.config import load_config
from gpu_bgs.serve.workers.worker import Worker
from tests.serve.rig import film


class KernelClock:
    """Adds up the CPU time of the `cpu` backend's one call into compiled code."""

    def __init__(self, backend):
        self.seconds, self._run = 0.0, backend._run_plans
        backend._run_plans = self

    def __call__(self, *arguments):
        began = time.thread_time()
        self._run(*arguments)
        self.seconds += time.thread_time() - began


def decoding_seconds(video):
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_count = 1
        began = time.process_time()
        frames = sum(1 for _ in container.decode(video=0))
        return (time.process_time() - began) / frames


def microseconds_per_frame(video, count, kernels):
    config = load_config({"cameras": {str(index): {"source": video} for index in range(count)}})
    states = [CameraState.begin(settings) for settings in config.cameras.values()]
    with contextlib.closing(Worker("cpu", 1)) as worker:
        for settings, state in zip(config.cameras.values(), states, strict=True):
            worker.add(settings, state, [])

        def run_until(frames):
            while states[0].frames < frames:
                worker.step(0.1)
            return time.process_time() - kernels.seconds, sum(state.frames for state in states)

        (began, first), (ended, last) = run_until(80), run_until(80 + 4000 // count)
    return 1e6 * ((ended - began) / (last - first) - decoding_seconds(video))


def rows(folder):
    kernels = KernelClock(get_backend("cpu", 1))
    for scene, walks in {"Nothing moves": [], "Someone walks by, half of the time": [(2, 6)]}.items():
        video = film(folder / "tiny.h264", size=(64, 48), walks=walks)
        video.write_bytes(video.read_bytes() * 60)
        yield {
            "Python for each frame, µs": scene,
            "1 camera": microseconds_per_frame(video, 1, kernels),
            "16 cameras": microseconds_per_frame(video, 16, kernels),
        }


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_table(rows(Path(folder)))


if __name__ == "__main__":
    main()
