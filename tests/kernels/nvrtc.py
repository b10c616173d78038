"""Compiles a kernel as CuPy would, without a GPU, and reads the compiler's report."""

import re
import subprocess
import tempfile
from typing import NamedTuple

from gpu_bgs.backends.kernel_source import translation_unit
from gpu_bgs.backends.launch import Kernel

# What CuPy adds to every RawModule (cupy/cuda/compiler.py). The backend adds only the kernel's defines.
CUPY_OPTIONS = ("--std=c++17", "-ftz=true", "--device-as-default-execution-space")

_REPORT = ("--ptxas-options=-v", "--diag-suppress=177")  # 177: a constant that only Python reads


class Resources(NamedTuple):
    registers: int
    shared_bytes: int
    stack_bytes: int
    spilled_bytes: int


class Build(NamedTuple):
    cubin: bytes
    resources: dict[str, Resources]
    """By entry point."""
    warnings: list[str]


def build(kernel: Kernel, architecture: int = 90, appendix: str = "") -> Build:
    from cuda.bindings import nvrtc

    source = translation_unit(kernel.file) + appendix
    options = (*CUPY_OPTIONS, *kernel.flags(kernel.gpu_tile), f"-arch=sm_{architecture}", *_REPORT)
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), kernel.file.encode(), 0, [], [])
    (failed,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    if failed:
        raise RuntimeError(f"NVRTC could not build {kernel.file}:\n{log.decode()}")
    cubin = b" " * nvrtc.nvrtcGetCUBINSize(program)[1]
    nvrtc.nvrtcGetCUBIN(program, cubin)
    nvrtc.nvrtcDestroyProgram(program)
    reports = dict(report.split("'", 1) for report in log.decode().split("Compiling entry function '")[1:])
    resources = {entry: _resources(reports[entry]) for entry in kernel.entries}
    return Build(cubin, resources, re.findall(r".*\bwarning\b.*", log.decode()))


def _resources(report: str) -> Resources:
    def total(unit: str) -> int:
        return sum(map(int, re.findall(rf"(\d+) {unit}", report)))

    return Resources(*map(total, ("registers", "bytes smem", "bytes stack frame", "bytes spill")))


def instructions(cubin: bytes) -> dict[str, list[str]]:
    """Return the SASS of each entry point, without its padding."""
    from cuda.pathfinder import find_nvidia_binary_utility

    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        listing = subprocess.check_output(
            [find_nvidia_binary_utility("nvdisasm"), "-c", file.name], text=True
        )
    sections = re.split(r"^\.text\.(\w+):", listing, flags=re.MULTILINE)[1:]
    return {
        entry: re.findall(r"/\*[0-9a-f]{4,}\*/ +(?! |NOP)(.*?) *;", code)
        for entry, code in zip(sections[::2], sections[1::2], strict=True)
    }
