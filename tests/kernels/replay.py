"""Runs recorded launches on a sanitised build. The tests start it with the sanitiser's runtime preloaded.

python -m tests.kernels.replay FILE reads its work from FILE, and writes the jobs' fields back there.
"""

import copy
import ctypes
import os
import pickle
import shutil
import sys
from pathlib import Path

from gpu_bgs.backends.host import HostBackend
from gpu_bgs.backends.host_compiler import Compiler
from gpu_bgs.backends.kernel_source import translation_unit
from gpu_bgs.backends.launch import Job, Launch

HERE = Path(__file__).parent


class Gcc(Compiler):
    """`name` is the sanitisers to build with."""

    def load(self, source, flags=()):
        return super().load(
            source, (*flags, "-O1", "-g1", f"-fsanitize={self.name}", "-fno-sanitize-recover")
        )


def on_host(kernel, cases, folder):
    backend = HostBackend(1, Gcc("address,undefined,float-cast-overflow", (shutil.which("g++"),)))
    for width, height, fields in cases:
        job = Job(kernel, **copy.deepcopy(fields))  # each array in an allocation of exactly its size
        backend.run([[Launch(kernel, job, width, height)]])
        yield [job.fields]


def as_on_a_gpu(kernel, cases, folder):
    """Two cameras get the same job, so that each block runs with both poisons."""
    gcc = Gcc("thread", (shutil.which("g++"),))
    scheduler = gcc.load(
        (HERE / "cuda_blocks.cpp").read_text(), ("-std=c++20", "-Wl,--no-as-needed", "-lstdc++")
    )
    flags = (*kernel.flags(kernel.gpu_tile), "-fvisibility=hidden", "--param=tsan-distinguish-volatile=1")
    library = gcc.load((HERE / "cuda_prelude.h").read_text() + translation_unit(kernel.file), flags)
    libraries = library, ctypes.CDLL(shutil.copy(library._name, folder))
    for width, height, fields in cases:
        jobs = [Job(kernel, **copy.deepcopy(fields)) for _ in range(2)]
        table = (kernel.layout.record * 2)(*(job.record for job in jobs))
        grid = Launch(kernel, jobs[0], width, height).grid(kernel.gpu_tile)
        for entry in kernel.entries:
            functions = (each[name] for each in libraries for name in (entry, "enter_block", "poison_tiles"))
            addresses = (ctypes.c_void_p * 6)(*(ctypes.cast(each, ctypes.c_void_p) for each in functions))
            scheduler.launch(addresses, table, *grid, len(jobs), kernel.threads)
        yield [job.fields for job in jobs]


if __name__ == "__main__":
    del os.environ["LD_PRELOAD"]  # not for the compiler
    file = Path(sys.argv[1])
    replay, kernel, cases = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps(list(replay(kernel, cases, file.parent))))
