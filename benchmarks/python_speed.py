"""The Python interface beside OpenCV's subtractors, on frames from the host."""

import io
import multiprocessing
import shutil
import statistics
import tracemalloc
from functools import partial

import cv2
import numpy as np
import psutil

import gpu_bgs
from benchmarks.footage import FRAMES, SCENES, SIZES, there_and_back
from benchmarks.timing import race
from gpu_bgs.backends.host import HostBackend
from gpu_bgs.backends.host_compiler import Compiler, find_compiler
from tests.kernels.planning import Planner


def on(frames, call):
    return lambda number: call(frames[there_and_back(number, len(frames))])


def peers():
    found = {"MOG2": cv2.createBackgroundSubtractorMOG2()}
    if hasattr(cv2, "bgsegm"):  # opencv-contrib-python-headless
        found["CNT"] = cv2.bgsegm.createBackgroundSubtractorCNT()
    return {name: peer.apply for name, peer in found.items()}


def detector(footage, backend):
    """The default detector: mean milliseconds a frame, and how many times as fast as each peer `apply` is."""
    for name, size in SIZES.items():
        count = max(5, min(FRAMES, 80_000_000 // (size[0] * size[1])))
        rounds = max(count, 50_000_000 // (size[0] * size[1]))
        for colour in (True, False):
            ours = [gpu_bgs.BackgroundSubtractor(backend=backend) for _ in range(3)]
            others = peers()
            for scene in SCENES:
                frames = footage.frames(scene, size, colour=colour, count=count)
                contestants = {
                    "`apply`": on(frames, ours[0].apply),
                    "`detect`": on(frames, ours[1].detect),
                    "`apply`, 16-bit": on([frame * np.uint16(257) for frame in frames], ours[2].apply),
                    **{peer: on(frames, call) for peer, call in others.items()},
                }
                if scene == "empty":
                    race(contestants, rounds)  # compiles, and lets the models settle
                times = race(contestants, rounds, statistics.mean)
                ratios = {f"× {peer}": times[peer] / times["`apply`"] for peer in others}
                yield {"Frames": f"{name} {'colour' if colour else 'grey'}", "Scene": scene} | times | ratios


def change(footage, backend):
    """`change_score` on 1080p grey frames, on the `cpu` backend with each compiler."""
    compilers = [find_compiler(), *(Compiler("g++", (path,)) for path in [shutil.which("g++")] if path)]
    empty, busy = (footage.frames(scene, SIZES["1080p"], colour=False, count=12) for scene in SCENES[:2])
    mog2 = peers()["MOG2"]
    race({"MOG2": on(empty, mog2)}, 24)
    for compiler in {compiler.name: compiler for compiler in compilers}.values():
        host = HostBackend(getattr(backend, "threads", None), compiler)
        for window in (3, 5, 7):
            score = partial(gpu_bgs.change_score, empty[0], window=window, backend=host)
            score(busy[0])
            times = race({"ms": on(busy, score), "MOG2, ms": on(busy, mog2)}, 12)
            yield (
                {"Compiler": compiler.name, "Window": window}
                | times
                | {"× MOG2": times["MOG2, ms"] / times["ms"]}
            )


def functions(footage, backend):
    """The other public functions at their defaults, in milliseconds, with MOG2 as a yardstick."""
    for name, size in SIZES.items():
        for kind in ("8-bit grey", "16-bit colour")[: 1 if name == "8K" else 2]:
            yield {"Image": f"{name} {kind}"} | _time_functions(footage, backend, size, kind != "8-bit grey")


def _time_functions(footage, backend, size, deep):
    pair = [footage.frames(scene, size, colour=deep, count=1)[0] for scene in SCENES[:2]]
    mog2 = peers()["MOG2"]
    mog2(pair[0])

    def calls(empty, busy):
        model = gpu_bgs.BackgroundSubtractor(backend=backend, background=empty)
        model.save(file := io.BytesIO())
        return {
            "`change_score`": lambda _: gpu_bgs.change_score(empty, busy, backend=backend),
            "`fit_disturbance`": lambda _: gpu_bgs.fit_disturbance(empty, busy, backend=backend),
            "`denoise`": lambda _: gpu_bgs.denoise(busy, backend=backend),
            "`binarize`": lambda _: gpu_bgs.binarize(busy, backend=backend),
            "`getBackgroundImage`": lambda _: model.getBackgroundImage(),
            "`save`": lambda _: model.save(io.BytesIO()),
            "`load`": lambda _: model.load(io.BytesIO(file.getvalue()), backend=backend),
        }

    images = [image * np.uint16(257) for image in pair] if deep else pair
    race(calls(*(image[:240, :320] for image in images)), 1)  # compiles
    return race(calls(*images) | {"MOG2": lambda _: mog2(pair[1])}, 5 if size[1] < 1000 else 1)


def fit(footage, backend):
    """`robust_fit` of a line."""
    for samples in (8, 12, 16, 20):
        design, values = np.vander(np.arange(samples), 2), np.random.default_rng(0).normal(size=samples)
        call = partial(gpu_bgs.robust_fit, design, values)
        yield {"Samples": samples} | race({"ms": lambda _, call=call: call()}, 3)


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def reference(footage, backend):
    """The `numpy` backend. Memory is what a call allocates at its peak."""
    model = gpu_bgs.BackgroundSubtractor(backend="numpy")
    for scene in SCENES:
        frames = footage.frames(scene, (1280, 720), colour=True, count=10)
        (milliseconds,) = race({"": on(frames, model.apply)}, 10).values()
        yield {"Work": f"`apply`, 720p colour, {scene}", "Result": f"{1000 / milliseconds:.1f} frames/s"}
    pair = [footage.frames(scene, SIZES["4K"], colour=True, count=1)[0] for scene in SCENES[:2]]
    calls = {
        "`apply`, 4K colour": lambda: gpu_bgs.BackgroundSubtractor(backend="numpy", background=pair[0]).apply(
            pair[1]
        ),
        "`change_score`, 4K grey, 7×7": lambda: gpu_bgs.change_score(
            *(image[..., 1] for image in pair), backend="numpy"
        ),
    }
    for name, call in calls.items():
        yield {"Work": name, "Result": f"{peak_megabytes(call):.0f} MB"}


def growth(footage, backend):
    """Busy colour cameras in one `CameraGroup`. Memory is the host's, with the masks of one call."""
    cases = [(1, (640, 360)), (10, (640, 360)), (100, (640, 360)), (1, (1920, 1080)), (1, (6072, 3416))]
    for cameras, size in cases:
        yield {"Cameras": cameras, "Size": "×".join(map(str, size))} | _time_group(
            footage, backend, cameras, size
        )


def _time_group(footage, backend, cameras, size):
    empty, busy = (footage.frames(scene, size, colour=True, count=6) for scene in SCENES[:2])
    group, pixels = gpu_bgs.CameraGroup(backend=backend), cameras * size[0] * size[1]

    def apply(frame):
        return group.apply(dict.fromkeys(group, frame))

    def start():
        for name in range(cameras):
            group.add(str(name))
        race({"": on(empty, apply)}, 6)

    megabytes = peak_megabytes(start)
    (milliseconds,) = race({"": on(busy, apply)}, 10).values()
    group["0"].save(file := io.BytesIO())
    return {
        "ms a call": milliseconds,
        "ns a pixel": 1e6 * milliseconds / pixels,
        "MB": megabytes,
        "Bytes a pixel": 1e6 * megabytes / pixels,
        "of which saved state": cameras * file.tell() / pixels,
    }


def endurance(footage, backend):
    """A new process's memory while one 64×48 camera runs `detect`."""
    # In this one, memory that earlier sections freed would absorb a leak.
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply(_endure, (footage.frames("relit", (64, 48), colour=False), backend.name))


def _endure(frames, backend):
    detect, rows = on(frames, gpu_bgs.BackgroundSubtractor(backend=backend).detect), []
    for number in range(1, 100_001):
        detect(number)
        if number in (1_000, 10_000, 100_000):
            rows.append({"Frames": f"{number:,}", "MB": f"{psutil.Process().memory_info().rss / 1e6:.1f}"})
    return rows


def overhead(footage, backend):
    """Python's own share of `CameraGroup.apply`, which caps a GPU's rate. Nothing is launched."""
    frame = np.zeros((48, 64), np.uint8)
    for cameras in (1, 32):
        group = gpu_bgs.CameraGroup(backend=Planner())
        for name in range(cameras):
            group.add(str(name))
        (milliseconds,) = race(
            {"": partial(lambda group, _: group.apply(dict.fromkeys(group, frame)), group)}, 200
        ).values()
        yield {"Cameras": cameras, "µs a frame": 1000 * milliseconds / cameras}
