"""Everything that needs a GPU: tests, `validate`, compute-sanitizer, decoding and timings.

    python -m benchmarks.gpu_check FOLDER [--backend cpu]

With eight cores or more it ends within ten minutes. It needs no network or ziglang.
Each step's output goes to FOLDER, with summary.md. `--backend cpu` rehearses it without a GPU.
"""

import argparse
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

from benchmarks.timing import print_table

ROOT = Path(__file__).parents[1]
NEEDS = ("numpy", "cv2", "typer", "rich", "natsort", "imagesize", "pytest", "hypothesis")
NEEDS += ("av", "aiohttp", "pydantic", "prometheus_client")  # for decoding, and the server
CHECK_SECONDS, TIMING_SECONDS = 220, {"gpu_speed": 170, "regions_speed": 50, "gpu_decoding": 150}
WORKLOAD = (
    "import sys; from gpu_bgs.backends import get_backend; from tests.kernels.workload import small_calls; "
    "small_calls(get_backend(sys.argv[1]))"
)


def checks(backend, folder):
    python, on_gpu = sys.executable, backend.startswith("cuda")
    pytest = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    chosen = ["-m", "gpu"] if on_gpu else ["-k", "cpu or stand-in"]
    steps = {
        "info.txt": [python, "-m", "gpu_bgs", "info"],
        "tests-behaviour.txt": [*pytest, "tests/behaviour"],  # the default detector, on the best backend
        **{f"tests-{part}.txt": [*pytest, f"tests/{part}", *chosen] for part in ("gpu", "core", "regions")},
        "validate.txt": [
            python,
            "-m",
            "gpu_bgs",
            "validate",
            "--require",
            backend,
            "--picture",
            folder / "validate.png",
        ],
    }
    workload = [python, "-c", WORKLOAD, backend]
    if not on_gpu:
        return steps | {"workload.txt": workload}
    sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    for tool in ("memcheck", "racecheck"):
        # Without CuPy's pool each array is an allocation of its own, whose ends memcheck knows.
        unpooled = [python, "-c", f"import cupy; cupy.cuda.set_allocator(None); {WORKLOAD}", backend]
        options = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        steps[f"{tool}.txt"] = [sanitizer, *options, *unpooled]
    return steps


def run(command, log, seconds, environment):
    start = time.perf_counter()
    with log.open("w") as output:
        try:
            process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=ROOT, env=environment, start_new_session=True
            )
            result = "FAILED" if process.wait(seconds) else "passed"
        except FileNotFoundError:
            result = f"FAILED: {command[0]} is missing"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            result = "FAILED: out of time"
    print(f"{log.name}: {result}", flush=True)
    return {"Step": log.name, "Result": result, "Seconds": time.perf_counter() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backend", choices=("cuda", "cpu"), default="cuda")
    arguments = parser.parse_args()
    folder, backend = arguments.folder.resolve(), arguments.backend
    if missing := [name for name in NEEDS if not importlib.util.find_spec(name)]:
        sys.exit(f"These modules are missing: {', '.join(missing)}.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as cache:
        paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        environment = {"GPU_BGS_CACHE": cache, **os.environ, "PYTHONPATH": paths, "PYTHONUNBUFFERED": "1"}
        steps = checks(backend, folder)
        with ThreadPoolExecutor(os.cpu_count()) as pool:  # mostly compiling, so side by side
            rows = list(
                pool.map(lambda name: run(steps[name], folder / name, CHECK_SECONDS, environment), steps)
            )
        for name, seconds in TIMING_SECONDS.items():
            command = [sys.executable, "-m", f"benchmarks.{name}", "--backend", backend]
            rows.append(run(command, folder / f"{name}.md", seconds, environment))
    with (folder / "summary.md").open("w") as summary, redirect_stdout(summary):
        print_table(rows)
    sys.exit(any(row["Result"] != "passed" for row in rows))


if __name__ == "__main__":
    main()
