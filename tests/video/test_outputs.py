"""Outputs harm no input, and what was written survives whatever stops the run."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gpu_bgs.video.sources import open_source
from tests.video.footage import encode, save_images, scene

DETECT = [sys.executable, "-m", "gpu_bgs", "detect"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*DETECT, *map(str, arguments)], env=ENVIRONMENT, **pipes | options)


def count_frames(path):
    with open_source(path) as source:
        return sum(1 for _ in source)


@pytest.fixture
def recording(command, video):
    """In the test's folder. Running on it once compiles the kernels, before any limit is set."""
    path = Path(shutil.copy(video("late-start.mkv"), "in.mkv"))
    assert command("detect", path).status == 0
    return path


@pytest.mark.parametrize("flag", ["--overlay", "--masks"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_never_replaced(command, recording, flag, link):
    data = recording.read_bytes()
    if link:
        link(recording, "link.mkv")
    assert "is an input" in command("detect", recording, flag, "link.mkv" if link else "./in.mkv").error
    assert recording.read_bytes() == data


def test_nor_is_a_zone_file_or_a_folder_of_images(command, recording):
    Path("zones.json").write_text('{"all": [[0, 0], [1, 0], [1, 1]]}')
    assert (
        "is an input" in command("detect", recording, "--zones", "zones.json", "--events", "zones.json").error
    )
    assert "is an input" in command("detect", save_images(Path("in"), scene()[:2]), "--masks", "in").error


def test_nor_is_a_recording_that_a_wildcard_made_the_output(command, recording):
    other = Path(shutil.copy(recording, "a.mkv"))
    assert "did not write" in command("detect", "--overlay", other, recording).error
    assert other.read_bytes() == recording.read_bytes()


@pytest.mark.parametrize("flag", ["--masks", "--clips"])
def test_a_folder_with_an_earlier_run_is_refused(command, recording, flag):
    assert command("detect", recording, flag, "out").status == 0
    assert "not empty" in command("detect", recording, flag, "out").error


def test_an_earlier_runs_files_are_replaced_whole_but_not_by_a_failure(command, recording):
    outputs = ["--overlay", "o.mp4", "--masks", "m.mkv", "--events", "e.jsonl"]
    assert command("detect", recording, *outputs).status == 0
    assert command("detect", "typo.mkv", *outputs).error
    assert count_frames("o.mp4") == count_frames("m.mkv") == 60 and Path("e.jsonl").read_text()
    assert command("detect", recording, *outputs, "--end", 1).status == 0
    assert count_frames("o.mp4") == count_frames("m.mkv") == 10 and not Path("e.jsonl").read_text()


@pytest.mark.parametrize("text", ["My notes", '{"camera": "door", "type": "dome", "height": 3}\n'])
def test_a_file_that_is_no_event_log_is_left_alone(command, recording, text):
    Path("notes.txt").write_text(text)
    assert "not an event log" in command("detect", recording, "--events", "notes.txt").error
    assert Path("notes.txt").read_text() == text


def test_one_path_for_two_outputs(command, recording):
    assert "two outputs" in command("detect", recording, "--masks", "x.mkv", "--overlay", "x.mkv").error


@pytest.mark.parametrize("output", ["--masks=m", "--overlay=o.mp4", "--events=e.jsonl", "--clips=c"])
def test_a_read_only_folder(recording, output):
    Path("locked").mkdir(0o555)
    launcher = []
    if os.geteuid() == 0:  # Root ignores permissions until it gives that up.
        if not shutil.which("setpriv"):
            pytest.skip("running as root, and setpriv is missing")
        launcher = ["setpriv", "--bounding-set=-dac_override"]
    arguments = [*launcher, *DETECT, str(recording), output.replace("=", "=locked/")]
    done = subprocess.run(arguments, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 1
    assert "locked: Cannot be written to." in done.stderr.splitlines()[-1]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(("flag", "name"), [("--overlay", "o.mp4"), ("--masks", "m.mkv"), ("--events", "e")])
def test_a_full_disk(command, recording, flag, name):
    Path(name).symlink_to("/dev/full")
    assert f"{name}: No space left on device. Free" in command("detect", recording, flag, name).error


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """Half an hour with a passage every six seconds."""
    path = encode(tmp_path_factory.mktemp("long") / "long.ts")
    path.write_bytes(path.read_bytes() * 300)
    return path


@pytest.mark.parametrize(("flag", "name", "room"), [("--overlay", "o.mp4", 60_000), ("--events", "e", 1000)])
def test_what_was_written_before_the_disk_filled_can_be_read(recording, long_video, flag, name, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = start(long_video, flag, name, preexec_fn=limit)
    errors = process.communicate()[1]
    assert process.returncode == 1 and errors.splitlines()[-1] == f"Error: {name}: File too large."
    if flag == "--overlay":
        assert count_frames(name) > 50
    else:
        assert len([json.loads(line) for line in Path(name).read_text().splitlines()]) > 3


def test_a_closed_pipe_ends_the_run_quietly(recording, long_video):
    with start(long_video, "--overlay", "o.mp4") as process:
        assert json.loads(process.stdout.readline())["type"] == "motion_start"
        process.stdout.close()
        errors = process.stderr.read()
    assert "Error" not in errors and "Traceback" not in errors
    assert 35 <= count_frames("o.mp4") < 18_000


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_playable_files_and_closed_events(recording, long_video, number):
    with start(long_video, "--overlay", "o.mp4", "--masks", "m.mkv", "--clips", "clips") as process:
        first = process.stdout.readline()
        process.send_signal(number)
        time.sleep(0.005)
        process.send_signal(number)  # `timeout` sends it twice.
        lines, errors = [first, *process.stdout], process.stderr.read()
    assert process.returncode == 128 + number and "Traceback" not in errors
    kinds = [json.loads(line)["type"] for line in lines]
    assert kinds.count("motion_start") == kinds.count("motion_end") == len(list(Path("clips").iterdir()))
    assert 35 <= count_frames("o.mp4") == count_frames("m.mkv") < 18_000
