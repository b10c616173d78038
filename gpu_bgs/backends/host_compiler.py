"""Builds kernel sources for this machine's CPU, and keeps the libraries between runs."""

import ctypes
import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gpu_bgs.backends.caches import cache_folder
from gpu_bgs.errors import BackendError

_REMEDY = "Install the `cpu` extra, which brings a compiler, or install g++"
_FLAGS = ["-std=c++17", "-O3", "-shared", "-fPIC", "-nostdlib", "-g0", "-fno-exceptions"]
_FLAGS += ["-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"]
_FLAGS += (
    ["-march=native", "-mprefer-vector-width=512"] if platform.machine() == "x86_64" else ["-mcpu=native"]
)


@dataclass(frozen=True)
class Compiler:
    name: str
    command: tuple[str, ...]

    def load(self, source: str, flags: tuple[str, ...] = ()) -> ctypes.CDLL:
        """Return `source` as a loaded library, from the cache if it is there."""
        executable = Path(self.command[0]).resolve()
        build = (source, flags, _FLAGS, str(executable), executable.stat().st_mtime, _processor())
        library = cache_folder() / f"{hashlib.sha256(repr(build).encode()).hexdigest()[:32]}.so"
        with suppress(OSError):  # not built yet, or damaged
            return ctypes.CDLL(str(library))
        try:
            self._build(source, flags, library)
            return ctypes.CDLL(str(library))
        except OSError as error:  # a full disk, or one that is mounted noexec
            raise BackendError(f"{error}. Set GPU_BGS_CACHE to another folder.") from None

    def _build(self, source: str, flags: tuple[str, ...], library: Path) -> None:
        # Built apart and renamed, so that a process starting at the same time never sees half a file.
        with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
            unit, built = Path(scratch, "kernel.cpp"), Path(scratch, "kernel.so")
            unit.write_text(source, encoding="utf-8")
            environment = os.environ | {"ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch}
            command = [*self.command, *_FLAGS, *flags, str(unit), "-o", str(built)]
            done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
            if done.returncode:
                raise BackendError(f"{self.name} could not build a kernel. {_REMEDY}.\n{done.stderr[:4000]}")
            with built.open("rb") as file:
                os.fsync(file.fileno())
            built.replace(library)


def find_compiler() -> Compiler:
    """Return the compiler that `GPU_BGS_CXX` names, else ziglang's, else the system's."""
    named = os.environ.get("GPU_BGS_CXX")
    if not named and (package := importlib.util.find_spec("ziglang")) and package.origin:
        return Compiler("ziglang", (str(Path(package.origin).with_name("zig")), "c++"))
    for name in [named] if named else ["c++", "g++", "clang++"]:
        if path := shutil.which(name):
            return Compiler(name, (path,))
    raise BackendError(f"No C++ compiler was found{f' at GPU_BGS_CXX={named}' if named else ''}. {_REMEDY}.")


@cache
def _processor() -> str:
    """What `-march=native` depends on: a home folder may be shared by unlike machines."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    features = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return f"{platform.machine()} {features}"
