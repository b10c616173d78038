"""Choosing a backend, and the compile cache. A process chooses once, hence the subprocesses."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gpu_bgs import BackendError, BackgroundSubtractor
from tests.conftest import why_unavailable

SCORE = """
import logging, numpy, gpu_bgs
logging.basicConfig(level="INFO")
image = numpy.arange(64, dtype="uint8").reshape(8, 8)
for _ in range(2):
    assert gpu_bgs.change_score(image, image, 3, backend=BACKEND).max() < 0.5
"""
needs_a_compiler = pytest.mark.skipif(why_unavailable("cpu") is not None, reason="No C++ compiler.")


def start(program=SCORE, backend="auto", **variables):
    environment = (
        os.environ | {"CUDA_VISIBLE_DEVICES": ""} | {name: str(text) for name, text in variables.items()}
    )
    command = [sys.executable, "-c", program.replace("BACKEND", repr(backend))]
    return subprocess.Popen(
        command, env=environment, cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, text=True
    )


def messages_of(process, status=0):
    messages = process.communicate(timeout=300)[1]
    assert process.returncode == status, messages
    return messages


def test_importing_loads_nothing_heavy():
    program = (
        "import sys, gpu_bgs; gpu_bgs.BackgroundSubtractor, gpu_bgs.CameraGroup, gpu_bgs.change_score;"
        "print(*{'cupy', 'av', 'ray', 'torch', 'ziglang'} & set(sys.modules), file=sys.stderr)"
    )
    assert messages_of(start(program)).strip() == ""


@needs_a_compiler
def test_auto_says_once_what_it_chose():
    assert messages_of(start()).count("Using the cpu backend") == 1


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_without_a_working_compiler_auto_warns_and_cpu_raises(compiler):
    messages = messages_of(start(GPU_BGS_CXX=compiler))
    assert messages.count("running on NumPy") == 1 and "`cpu` extra" in messages
    assert "BackendError" in messages_of(start(backend="cpu", GPU_BGS_CXX=compiler), status=1)


def test_auto_warns_when_it_passes_over_a_gpu(tmp_path):
    (tmp_path / "nvidia-smi").touch(0o755)
    messages = messages_of(start(PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}"))
    assert messages.count("is not using this machine's GPU") == 1


def test_a_named_backend_that_cannot_run_raises_with_a_remedy():
    with pytest.raises(BackendError, match=r"extra|nvidia-smi|CUDA_VISIBLE_DEVICES"):
        BackgroundSubtractor(backend="cuda:99")


@needs_a_compiler
def test_processes_that_start_together_share_the_cache(tmp_path):
    def libraries():
        return {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()}

    for process in [start(backend="cpu", GPU_BGS_CACHE=tmp_path) for _ in range(3)]:
        messages_of(process)
    built = libraries()
    assert built and all(name.endswith(".so") for name in built)
    messages_of(start(backend="cpu", GPU_BGS_CACHE=tmp_path))
    assert libraries() == built


@needs_a_compiler
def test_a_damaged_library_is_built_again(tmp_path):
    messages_of(start(backend="cpu", GPU_BGS_CACHE=tmp_path))
    for library in tmp_path.iterdir():
        library.write_bytes(b"")
    messages_of(start(backend="cpu", GPU_BGS_CACHE=tmp_path))


@needs_a_compiler
def test_a_home_that_cannot_be_written_still_compiles(tmp_path):
    (home := tmp_path / "home").touch()  # a file, so that not even root can make a folder in it
    (scratch := tmp_path / "scratch").mkdir()
    messages_of(
        start(backend="cpu", HOME=home, XDG_CACHE_HOME=home / "cache", GPU_BGS_CACHE="", TMPDIR=scratch)
    )
    assert not any(scratch.iterdir())


@pytest.mark.skipif(not importlib.util.find_spec("cupy"), reason="CuPy is not installed.")
def test_a_home_that_cannot_be_written_does_not_stop_cupy(tmp_path):
    (home := tmp_path / "home").touch()
    messages = messages_of(start(backend="cuda", HOME=home, CUPY_CACHE_DIR=home / "cache"), status=1)
    assert "No GPU can be used" in messages and "NotADirectoryError" not in messages


@needs_a_compiler
@pytest.mark.skipif(not hasattr(os, "fork"), reason="No fork.")
def test_a_forked_child_keeps_working():
    program = """
import os, numpy, gpu_bgs
image = numpy.random.default_rng(0).integers(0, 255, (600, 800), "uint8")
expected = gpu_bgs.change_score(image, image[::-1], 3, backend="cpu")
if not os.fork():
    os._exit(not numpy.array_equal(gpu_bgs.change_score(image, image[::-1], 3, backend="cpu"), expected))
assert os.wait()[1] == 0
"""
    messages_of(start(program))
