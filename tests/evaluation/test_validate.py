import copy
import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from gpu_bgs.backends import get_backend, gpu_count
from gpu_bgs.backends.kernel_source import KERNELS
from gpu_bgs.evaluation.validation import runs
from gpu_bgs.evaluation.validation.agreement import Agreement, StageAgreement
from gpu_bgs.evaluation.validation.picture import RED, draw_differences
from gpu_bgs.evaluation.validation.workloads import Output, generated_clip, workloads


@pytest.fixture(scope="module")
def chosen():
    return {workload.name: workload for workload in workloads(generated_clip(12), {})}


def tampering(kernel, tamper):
    """A backend that is right but for `tamper(job)` after each launch of one kernel."""
    honest = get_backend("numpy")

    def run(plans):
        for launch in (launch for plan in plans for launch in plan):
            honest.run([[launch]])
            if launch.kernel.name == kernel:
                tamper(launch.job)

    faulty = copy.copy(honest)
    faulty.run = run
    return faulty


def failed_stages(validation):
    return [stage for stage, agreement in validation.checker.stages.items() if not agreement.passed]


def test_every_backend_here_agrees_with_the_reference_without_loading_pyav(tmp_path):
    program = "import sys; sys.modules['av'] = None; from gpu_bgs.cli import main; main()"
    command = [sys.executable, "-c", program, "validate", "--json", "--picture", tmp_path / "diff.png"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=KERNELS.parent)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    if not report["backends"]:
        pytest.skip(str(report["not_tried"]))
    rows = [row for backend in report["backends"].values() for row in backend["stages"] + backend["runs"]]
    assert [row for row in rows if not row["passed"]] == []
    assert done.returncode == 0 and report["passed"]
    assert all(row["values"] for row in rows)
    # Empty masks would agree too.
    assert min(row["f_measure"] for row in rows if row.get("f_measure") is not None) > 0.4
    assert ("cuda" in report["not_tried"]) == (gpu_count() == 0)
    assert cv2.imread(str(tmp_path / "diff.png")).std() > 10


def wrong_edge(job):
    job.score[:, -1] = job.score[:, -2]


def slightly_off(job):
    job.score[:] *= 1.003


def one_nan(job):
    job.score[5, 5] = np.nan


def one_row_infinite(job):
    job.score[5] = np.inf


def overwritten_input(job):
    job.frame[:2] = 0


@pytest.mark.parametrize("tamper", [wrong_edge, slightly_off, one_nan, one_row_infinite, overwritten_input])
def test_a_planted_fault_is_caught_in_its_stage(chosen, tamper):
    [validation] = runs.validate([tampering("change_test", tamper)], [chosen["change_score 3x3, float"]])
    assert not validation.passed
    assert failed_stages(validation) == [("change_test", "frame" if tamper is overwritten_input else "score")]


def test_later_stages_do_not_inherit_the_blame_and_the_picture_shows_the_fault(chosen):
    def mark_a_corner(job):
        job.marked[:20, :20] = 1

    [validation] = runs.validate([tampering("mark_changes", mark_a_corner)], [chosen["detector, paper"]])
    assert failed_stages(validation) == [("mark_changes", "marked")]
    free = validation.runs["detector, paper"]
    assert not free.passed and free.f_difference > 0.005
    assert (draw_differences([validation]) == RED).all(axis=2).sum() >= 400


def test_a_stage_that_is_wrong_in_one_launch_of_many_fails():
    agreement, right = StageAgreement(), np.zeros(1000, np.uint8)
    for result in [right] * 99 + [np.uint8(np.arange(1000) < 20)]:
        agreement.add(result, right)
    assert agreement.share < 0.001 and not agreement.passed


def test_other_boxes_for_the_same_mask_fail():
    mask, free = np.zeros((4, 4), np.uint8), runs.FreeRun()
    free.add(Output(mask, np.int32([[0, 0, 2, 2]])), Output(mask, np.int32([[0, 0, 2, 3]])))
    assert not free.passed


@pytest.mark.parametrize(
    ("result", "reference", "passed"),
    [(np.inf, np.inf, True), (1e30, np.inf, False), (-np.inf, np.inf, False), (np.nan, np.nan, False)],
)
def test_infinity_agrees_only_with_itself_and_nan_with_nothing(result, reference, passed):
    agreement = Agreement()
    agreement.add(np.float32([result]), np.float32([reference]))
    assert agreement.passed == passed


def test_a_disagreement_on_the_users_clip_is_printed_and_fails(command, monkeypatch, tmp_path):
    (tmp_path / "frames").mkdir()
    for sample in generated_clip(3):
        cv2.imwrite(f"frames/{sample.number}.png", sample.image[60:100, 130:180])
    faulty = tampering("change_test", one_nan)
    monkeypatch.setattr(runs, "find_backends", lambda threads: ([faulty], {"cuda": "No GPU."}))
    monkeypatch.setattr("gpu_bgs.evaluation.validation.workloads.LARGE", (70, 50))
    status, output, messages = command("validate", "frames")
    assert (status, messages) == (1, "")
    assert all(text in output for text in ("FAILED, NaN", "Tolerances", "cuda: not tried", "DISAGREES"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--require", "cuda:99"], "Error"), (["--picture", "diff.txt"], ".png"), (["."], "no images")],
)
def test_a_request_that_cannot_be_met_fails_before_any_work(command, arguments, cause):
    status, output, messages = command("validate", *arguments)
    assert (status, output) == (1, "") and cause in messages
