"""The package as users install it: in a new environment with its own dependencies, outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from gpu_bgs.evaluation.synthetic import Scene, Walker
from gpu_bgs.video.writer import VideoWriter

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def run(*command, cwd=None, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GPU_BGS"))
    }
    done = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)  # by way of the source distribution
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def programs(tmp_path_factory, wheel):
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", wheel)
    return folder / "bin"


def detect(programs, folder, **variables):
    """Return what `gpu-bgs detect` says on standard error, having checked that it finds a person."""
    with VideoWriter(folder / "clip.mp4", fps=15) as video:
        for shot in Scene([Walker([(2, -0.1, 0.9), (4, 0.9, 0.9)])], size=(160, 120)).film(4):
            video.write(shot.frame)
    variables |= {"GPU_BGS_CACHE": str(folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}
    done = run(programs / "gpu-bgs", "detect", "clip.mp4", cwd=folder, **variables)
    assert "motion_start" in [json.loads(line)["type"] for line in done.stdout.splitlines()]
    return done.stderr


def test_the_wheel_holds_the_package_and_its_kernels(wheel):
    tracked = run("git", "ls-files", "gpu_bgs", "kernels", cwd=ROOT).stdout.split()
    packed = set(zipfile.ZipFile(wheel).namelist())
    assert {"gpu_bgs/" + name.removeprefix("gpu_bgs/") for name in tracked} <= packed
    assert {name.split("/")[0].partition("-")[0] for name in packed} == {"gpu_bgs"}


def test_the_wheel_runs_on_the_systems_compiler(programs, tmp_path):
    assert "Using the cpu backend" in detect(programs, tmp_path)


def test_without_a_compiler_it_runs_on_numpy(programs, tmp_path):
    assert "running on NumPy" in detect(programs, tmp_path, PATH=str(programs))


def test_a_git_url_installs_and_runs(programs, tmp_path):
    run(programs / "pip", "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    assert "Using the cpu backend" in detect(programs, tmp_path)
