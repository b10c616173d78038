"""The GPU's timings, beside a MOG2 kernel and OpenCV's OpenCL MOG2. Prints Markdown.

    python -m benchmarks.gpu_speed [--backend cpu]

On `cpu` it is a rehearsal with two cameras, whose figures mean nothing. Every camera has frames of its own,
so inputs never come from the cache.
"""

import argparse
import copy
import time
from functools import partial

import cv2
import numpy as np

import gpu_bgs
from benchmarks import mog2
from benchmarks.footage import SCENES, SIZES, Footage, there_and_back
from benchmarks.timing import print_table
from gpu_bgs.backends import get_backend
from gpu_bgs.backends.launch import Job, Launch
from gpu_bgs.detection.change import change_kernel
from tests.kernels.planning import bytes_used, detector_launches


class Bench:
    def __init__(self, backend):
        self.backend, self.footage, self.on_gpu = backend, Footage(), backend.name.startswith("cuda")
        self.cameras, self.seconds = (32, 1.0) if self.on_gpu else (2, 0.05)

    def wait(self):
        if self.on_gpu:
            self.backend.xp.cuda.runtime.deviceSynchronize()

    def rate(self, call, wait=None):
        """Return calls a second, with the wait for the last one to finish."""
        wait = wait or self.wait
        for number in range(8 if self.on_gpu else 2):
            call(number)
        wait()
        start, calls = time.perf_counter(), 0
        while time.perf_counter() - start < self.seconds:
            call(calls := calls + 1)
        wait()
        return calls / (time.perf_counter() - start)

    def pinned(self, array):
        if not self.on_gpu:
            return array.copy()
        import cupyx

        pinned = cupyx.empty_like_pinned(array)
        pinned[:] = array
        return pinned

    def on_device(self, array):
        return self.backend.xp.array(array)

    def batches(self, scene, size, colour, cameras, place):
        """Return a function from a number to one frame for each camera."""
        frames = self.footage.frames(scene, size, colour=colour, count=12)
        batches = [[place(frame) for _ in range(cameras)] for frame in frames]
        return lambda number: batches[there_and_back(number, len(batches))]

    def frames_per_second(self, apply, size, colour, cameras, place, wait=None):
        """Return the rate for each scene, on one model."""
        rates = {}
        for scene in SCENES:
            batch = self.batches(scene, size, colour, cameras, place)
            rates[scene] = cameras * self.rate(lambda number, batch=batch: apply(batch(number)), wait)
        return rates

    def group(self, cameras, method="apply", backend=None):
        group = gpu_bgs.CameraGroup(backend=backend or self.backend)
        for name in range(cameras):
            group.add(str(name))
        return lambda frames: getattr(group, method)(dict(zip(group, frames, strict=True)))


def bandwidths(bench):
    """Return bytes a second within the device, counting reads and writes, and from pinned memory."""
    xp, size = bench.backend.xp, 2**28 if bench.on_gpu else 2**24
    source, target, host = (
        xp.ones(size, np.uint8),
        xp.ones(size, np.uint8),
        bench.pinned(np.ones(size, np.uint8)),
    )
    upload = target.set if bench.on_gpu else partial(np.copyto, target)
    return 2 * size * bench.rate(lambda _: xp.copyto(target, source)), size * bench.rate(
        lambda _: upload(host)
    )


def opencl_rates(bench, size, colour):
    if not cv2.ocl.haveOpenCL():
        return dict.fromkeys(SCENES, "no OpenCL")
    peer = cv2.createBackgroundSubtractorMOG2()
    return bench.frames_per_second(
        lambda frames: peer.apply(frames[0]), size, colour, 1, cv2.UMat, cv2.ocl.finish
    )


def detector_rows(bench, name, colour, cameras, memory_rate, pcie_rate):
    size = SIZES[name]
    empty, busy = (bench.footage.frames(scene, size, colour=colour, count=1)[0] for scene in SCENES[:2])
    measure = partial(bench.frames_per_second, size=size, colour=colour, cameras=cameras)
    ours = measure(bench.group(cameras), place=bench.on_device)
    baseline = measure(mog2.Mixtures(bench.backend, cameras, busy.shape).apply, place=bench.on_device)
    pinned = measure(bench.group(cameras), place=bench.pinned)
    traffic, limit = sum(map(bytes_used, detector_launches(empty, busy))), pcie_rate / busy.nbytes
    results = {
        "`apply`, on the device": ours,
        "ms a call": {scene: 1000 * cameras / ours[scene] for scene in SCENES},
        "share of the memory's bandwidth": {
            scene: f"{ours[scene] * traffic / memory_rate:.0%}" for scene in SCENES
        },
        "MOG2 kernel": baseline,
        "`apply` × MOG2 kernel": {scene: ours[scene] / baseline[scene] for scene in SCENES},
        "OpenCL MOG2, one camera": opencl_rates(bench, size, colour),
        "`detect`, on the device": measure(bench.group(cameras, "detect"), place=bench.on_device),
        "`apply`, pinned frames": pinned,
        "share of the lesser of PCIe and the device": {
            scene: f"{pinned[scene] / min(limit, ours[scene]):.0%}" for scene in SCENES
        },
        "`apply`, pageable frames": measure(bench.group(cameras), place=np.array),
    }
    return [{"Frames a second": title} | row for title, row in results.items()]


def stage_rows(bench):
    """Each stage's time alone, which shows whether the kernels or Python set the pace."""
    backend, last = bench.backend, []
    spy = copy.copy(backend)
    spy.schedule = lambda plans, results: (last.append(plans), backend.schedule(plans, results))[1]
    detect = bench.group(bench.cameras, "detect", spy)
    for scene in SCENES[:2]:
        batch = bench.batches(scene, SIZES["1080p"], False, bench.cameras, bench.on_device)
        for number in range(12):
            detect(batch(number))
    for stage in zip(*last[-1], strict=True):
        # Ten launches a call hide the cost of the call.
        rate = 10 * bench.rate(partial(run, backend, batch(0), [[launch] * 10 for launch in stage]))
        yield {"Stage": f"`{stage[0].kernel.name}`", "µs a frame": 1e6 / rate / bench.cameras}


def run(backend, inputs, plans, number):
    with backend.scope(inputs):
        backend.run(plans)


def change_rows(bench):
    width, height = size = SIZES["1080p"]
    empty, busy = (
        bench.batches(scene, size, False, bench.cameras, bench.on_device)(0) for scene in SCENES[:2]
    )
    for window in (3, 5, 7):
        kernel, plans = change_kernel(window, 1, "u8", 1), []
        for background, frame in zip(empty, busy, strict=True):
            job = Job(kernel, background=background, frame=frame, width=width, height=height, gain=1, phi=0.1)
            job.score = bench.backend.xp.empty((height, width), np.float32)
            plans.append([Launch(kernel, job, width, height)])
        score = partial(gpu_bgs.change_score, window=window, backend=bench.backend)
        yield {
            "Window": window,
            "Frames a second, batched": bench.cameras * bench.rate(partial(run, bench.backend, busy, plans)),
            "by `change_score`": bench.rate(
                lambda n, score=score: score(empty[n % len(busy)], busy[n % len(busy)])
            ),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backend", default="cuda")
    bench = Bench(get_backend(parser.parse_args().backend))
    memory_rate, pcie_rate = bandwidths(bench)
    print(f"{bench.backend.description}.")
    print(f"It copies {memory_rate / 1e9:,.0f} GB/s and uploads {pcie_rate / 1e9:.1f} GB/s.")
    frames = [
        frame for scene in SCENES for frame in bench.footage.frames(scene, SIZES["320×240"], colour=True)
    ]
    equal, overlap = mog2.agreement(bench.backend, frames)
    print(
        f"The MOG2 kernel equals OpenCV on {equal:.2%} of pixels; the foregrounds overlap by {overlap:.1%}.\n"
    )
    for name, colour, cameras in (("1080p", False, bench.cameras), ("4K", True, 1)):
        print(f"## The default detector: {cameras} × {name} {'colour' if colour else 'grey'}\n")
        print_table(detector_rows(bench, name, colour, cameras, memory_rate, pcie_rate))
    print("## Its stages, 1080p grey, busy\n")
    print_table(stage_rows(bench))
    print("## The change test, 1080p grey\n")
    print_table(change_rows(bench))


if __name__ == "__main__":
    main()
