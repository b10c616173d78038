import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import gpu_bgs
from gpu_bgs.backends import get_backend
from gpu_bgs.cli import COMMANDS
from gpu_bgs.cli.detect import parse_time

ROOT = Path(__file__).parents[2]


def test_version(command):
    assert command("--version")[:2] == (0, f"gpu-bgs {gpu_bgs.__version__}\n")


def test_help_lists_every_command(command):
    text = command("--help").out
    assert all(f"  {name} " in text for name in COMMANDS)


def test_info_names_what_auto_picks(command):
    rows = dict(line.split(None, 1) for line in command("info").out.splitlines() if line.startswith(" "))
    assert rows["auto"].startswith(get_backend().name + ",")
    assert rows["gpu-bgs"] == gpu_bgs.__version__


@pytest.mark.parametrize("arguments", [["--help"], ["info"]])
def test_help_and_info_need_no_video_library(arguments):
    script = (
        f"import sys; sys.modules.update(av=None, cv2=None); import gpu_bgs.cli as c; c.main({arguments})"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), (".5s", 0.5), ("1:30", 90), ("01:02:03.5", 3723.5)]
)
def test_times(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize("text", ["-1", "nan", "1,5", "1:2:3:4", ""])
def test_a_bad_time_is_wrong_usage(command, text):
    outcome = command("detect", "any.mp4", f"--start={text}")
    assert outcome.status == 2 and "MM:SS" in outcome.error


def test_a_terminal_gets_a_progress_bar_while_a_pipe_gets_the_events(video):
    terminal, device = pty.openpty()
    arguments = [sys.executable, "-m", "gpu_bgs", "detect", video("plain.mp4")]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        arguments, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=device
    ) as process:
        os.close(device)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(terminal, 4096):
                shown += chunk
        events = process.stdout.read()
    os.close(terminal)
    assert b"Detecting" in shown and b"motion_start" not in shown
    assert events.count(b"\n") == events.count(b'{"camera"') >= 2
