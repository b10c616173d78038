"""Replays each kernel's recorded launches on both sides of target.cuh, under g++'s sanitisers."""

import dataclasses
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.kernels import replay, workload

pytestmark = pytest.mark.slow


def library(name):
    return subprocess.check_output(["g++", f"-print-file-name=lib{name}.so"], text=True).strip()


def run(how, runtimes, kernel, cases, folder):
    """Return the fields of each case's jobs afterwards."""
    plain = dataclasses.replace(kernel, reference=print, passes=kernel.entries)  # a twin may not pickle
    file = folder / "launches.pickle"
    file.write_bytes(pickle.dumps((how, plain, [(case.width, case.height, case.before) for case in cases])))
    environment = os.environ | {
        "LD_PRELOAD": " ".join(map(library, runtimes)),
        "ASAN_OPTIONS": "detect_leaks=0",
        "TSAN_OPTIONS": "halt_on_error=1 history_size=1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    # The sanitisers need fixed addresses, which a kernel that randomises many bits may have given away.
    command = ["setarch", "-R", sys.executable, "-m", replay.__name__, file]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr[:6000]
    return pickle.loads(file.read_bytes())


def compared(kernel, fields):
    return [(name, array) for name, array in workload.arrays_of(fields) if name not in kernel.scratch]


def assert_like_the_twin(kernel, cases, results):
    """Rounding may tip a decision here and there. Images this small have a large share of borders."""
    for name, _ in compared(kernel, cases[0].after):
        pairs = [(jobs[0][name], case.after[name]) for case, jobs in zip(cases, results, strict=True)]
        found, expected = (
            np.concatenate([np.ravel(a) for a in side if a is not None]) for side in zip(*pairs, strict=True)
        )
        tolerance = 0.01 * (expected.dtype.kind == "f")
        with np.errstate(all="ignore"):  # unwritten memory holds anything
            close = np.isclose(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
        assert close.mean() >= 0.995, name


def test_the_host_build_stays_in_bounds_and_defined(kernel, tmp_path):
    cases = workload.recorded()[kernel]
    assert_like_the_twin(kernel, cases, run(replay.on_host, ["asan", "ubsan"], kernel, cases, tmp_path))


def test_the_cuda_side_has_no_race_and_reads_no_unwritten_tile(kernel, tmp_path):
    # Hundreds of threads are slow: take the launch that changes the most, the last, and the smallest.
    every = workload.recorded()[kernel]
    chosen = max(every, key=workload.Case.activity), every[-1], min(every, key=lambda case: case[:2])
    cases = list({id(case): case for case in chosen}.values())
    results = run(replay.as_on_a_gpu, ["tsan"], kernel, cases, tmp_path)
    for first, second in results:
        for name, array in compared(kernel, first):
            np.testing.assert_array_equal(array, second[name], f"{name} depends on the tiles' poison")
    assert_like_the_twin(kernel, cases, results)
