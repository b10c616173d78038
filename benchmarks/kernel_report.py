"""What the compiler says of each kernel on an H100, and what each call launches. It needs no GPU.

    python -m benchmarks.kernel_report

Instructions are counted in the SASS as it is written: a loop's body once, and both sides of a branch. Bytes
are those of every array that a stage uses, once each.
"""

import math

import numpy as np

import gpu_bgs
from benchmarks.footage import SCENES, SIZES, Footage
from benchmarks.timing import print_table
from tests.kernels import nvrtc
from tests.kernels.planning import Planner, bytes_used, detector_launches

# One multiprocessor of compute capability 9.0, from the CUDA C++ Programming Guide.
WARPS, BLOCKS, REGISTERS, SHARED_BYTES, RESERVED_SHARED_BYTES = 64, 32, 65_536, 228 * 1024, 1024


def occupancy(threads, used):
    warps = math.ceil(threads / 32)
    warps_by_registers = REGISTERS // 4 // (math.ceil(used.registers / 8) * 256) * 4  # in four quarters
    by_memory = SHARED_BYTES // (used.shared_bytes + RESERVED_SHARED_BYTES)
    return warps * min(BLOCKS, WARPS // warps, warps_by_registers // warps, by_memory) / WARPS


def rows(launches, pixels):
    """One for each entry point, over all of its launches."""
    for kernel in dict.fromkeys(launch.kernel for launch in launches):
        own, build = [launch for launch in launches if launch.kernel == kernel], nvrtc.build(kernel)
        code = nvrtc.instructions(build.cubin)
        threads = kernel.threads * sum(math.prod(launch.grid(kernel.gpu_tile)) for launch in own)
        for entry, used in build.resources.items():
            yield {
                "Kernel": f"`{entry}`",
                "Launches": len(own),
                "Threads a block": kernel.threads,
                "Registers": used.registers,
                "Shared bytes": used.shared_bytes,
                "Occupancy": f"{occupancy(kernel.threads, used):.0%}",
                "Instructions a pixel": round(len(code[entry]) * threads / pixels, 1),
            }


def report(title, launches, frame, *, with_bytes=False):
    pixels = frame.shape[0] * frame.shape[1]
    table = list(rows(launches, pixels))
    totals = {column: sum(row[column] for row in table) for column in ("Launches", "Instructions a pixel")}
    print(f"## {title}\n")
    print_table([*table, {"Kernel": "In all"} | totals] if len(table) > 1 else table)
    if with_bytes:
        print(f"It moves {sum(map(bytes_used, launches)) / pixels:.1f} bytes a pixel.\n")


def launches_of(function, *arguments):
    function(*arguments, backend=(planner := Planner()))
    return planner.launches


def main() -> None:
    footage = Footage()
    for name, colour in (("4K", True), ("1080p", False)):
        empty, busy = (footage.frames(scene, SIZES[name], colour=colour, count=1)[0] for scene in SCENES[:2])
        report(
            f"`detect`, {name} {'colour' if colour else 'grey'}",
            detector_launches(empty, busy, "detect"),
            busy,
            with_bytes=True,
        )
    colour, thermal = np.dstack([busy] * 3), busy * np.uint16(4) + 29_000
    planes = gpu_bgs.YuvImage((busy, np.dstack([busy[::2, ::2]] * 2)))
    for name, frame in (("BGR", colour), ("NV12", planes), ("thermal", thermal)):
        launches = detector_launches(frame, frame)
        names = [launch.kernel.name for launch in launches]
        report(f"The way in, 1080p {name}", launches[: names.index("reduce") + 1], frame)
    for side in (3, 5, 7):
        report(f"`change_score`, {side}×{side}", launches_of(gpu_bgs.change_score, empty, busy, side), busy)
    for function in (gpu_bgs.denoise, gpu_bgs.binarize):
        report(f"`{function.__name__}`, 1080p grey", launches_of(function, busy), busy)


if __name__ == "__main__":
    main()
