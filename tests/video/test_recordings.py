"""`gpu-bgs detect` on many recordings: CSV, `--recursive`, `--join` and `--resume`."""

import csv
import io
import json
import shutil
import signal
from pathlib import Path

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_bgs.cli import detect_resume
from gpu_bgs.pipeline.sinks.event_table import HEADER, as_text, to_row
from gpu_bgs.video.clock import Clock
from tests.video import footage

WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def copies(video, *names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(video("plain.mp4"), name)
    return names


def nameless(outcome):
    assert outcome.status == 0, outcome.err
    return [event | {"camera": None} for event in outcome.events()]


def test_csv_has_a_row_for_each_motion_event(command, video):
    names = copies(video, "=1+1, é.mp4", "door_20240501_143000.mp4")
    zones = json.dumps({"@a": WHOLE, "1-2": WHOLE, "gate": WHOLE})
    (end,) = command("detect", names[0]).events("motion_end")
    assert command("detect", *names, "--zones", zones, "--events", "e.CSV", "--jobs", 1).status == 0
    odd, timed = table("e.CSV")
    assert (odd["camera"], odd["zones"], odd["start_clock"]) == ("'=1+1, é.mp4", "'@a; '1-2; gate", "")
    assert [float(odd[key]) for key in ("start", "end")] == [end["start"], end["time"]]
    assert (timed["start_clock"], timed["objects"]) == ("2024-05-01 14:30:03", "1")


def test_csv_replaces_only_its_own_kind(command, video):
    Path("budget.csv").write_text("year,cost\n2024,1\n")
    assert "budget.csv" in command("detect", video("plain.mp4"), "--events", "budget.csv").error
    assert table("budget.csv") == [{"year": "2024", "cost": "1"}]
    for end, rows in ((6, 1), (2, 0)):
        assert command("detect", video("plain.mp4"), "--events", "e.csv", "--end", end).status == 0
        assert len(table("e.csv")) == rows and Path("e.csv").read_bytes().startswith(HEADER.encode())


@settings(derandomize=True, max_examples=200)
@given(st.text(st.sampled_from('=+-@\t\r\n ",;1e.é\udcff'), min_size=1))
def test_any_name_is_one_cell_of_text(name):
    event = {"camera": name, "type": "motion_end", "time": 2, "start": 1, "duration": 1, "id": 1}
    line = to_row(event | {"zones": [name], "objects": []}, Clock()).encode().decode()
    (row,) = csv.DictReader(io.StringIO(HEADER + line, newline=""))
    assert row["camera"] == row["zones"] == as_text(name)
    assert not row["camera"].lstrip().startswith(tuple("=+-@"))
    with pytest.raises(ValueError):
        float(row["camera"])


def test_recursive(command, video):
    videos = copies(video, "site/a.mp4", "site/2/x/a.mp4", "site/10/a.mp4", "site/.trash/a.mp4")[:3]
    footage.save_images(Path("site/frames"))
    footage.save_images(Path("site/thumbnails"), footage.scene()[:3])
    Path("site/2/loop").symlink_to("..")
    flags = "--recursive", "--jobs", 1, "--fps", 10
    for outputs in (("--report", "site/first"), ("--masks", "masks")):
        outcome = command("detect", "site", *flags, *outputs)
        assert [event["camera"] for event in outcome.events("motion_end")] == [*videos, "site/frames"]
    assert "site/thumbnails is passed over" in outcome.err
    assert sorted(path.name for path in Path("masks").iterdir()) == ["10-a", "2-x-a", "a", "frames"]
    assert "--recursive" in command("detect", "site/2").error


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "h264"])
def test_a_recording_cut_in_three_and_joined_gives_the_uncut_events(command, suffix):
    whole = footage.encode(f"whole.{suffix}", options={"crf": "0"})
    Path("day").mkdir()
    for number, frames in ((8, slice(17)), (9, slice(17, 41)), (10, slice(41, None))):
        footage.encode(f"day/{number}.{suffix}", footage.scene()[frames], options={"crf": "0"})
    for stretch in ((), ("--start", 2, "--end", 4.5), ("--idle-interval", 0.5)):
        uncut = nameless(command("detect", whole, *stretch))
        assert nameless(command("detect", "day", "--join", *stretch)) == uncut != []


def test_joined_files_whose_timestamps_run_on_keep_them(command):
    whole = footage.encode("whole.mkv", times=footage.UNEVEN, options={"crf": "0"})
    for name, part in (("a.mkv", slice(21)), ("b.mkv", slice(21, None))):
        footage.encode(name, footage.scene()[part], times=footage.UNEVEN[part], options={"crf": "0"})
    assert nameless(command("detect", "a.mkv", "b.mkv", "--join")) == nameless(command("detect", whole))


def test_a_joint_between_key_frames_shifts_no_later_event(command):
    whole = footage.encode(Path("whole.mkv"), options={"bf": "0"})
    first = footage.encode("first.mkv", footage.scene()[:13])
    outcome = command("detect", first, footage.without_beginning(whole, 13), "--join")
    assert [event["time"] for event in outcome.events("motion_start")] == [3.5]


def test_the_clip_of_an_event_across_a_joint_holds_all_of_it(command):
    for name, part in (("a.mp4", slice(40)), ("b.mp4", slice(40, None))):
        footage.encode(name, footage.scene()[part])
    command("detect", "a.mp4", "b.mp4", "--join", "--clips", "clips", "--before", 0, "--report", "report")
    (row,) = table("report/events.csv")
    frames = 0
    for clip in row["clip"].split("; "):
        assert f"../clips/{clip}" in Path("report/index.html").read_text()
        with av.open(f"clips/{clip}") as container:
            frames += len(list(container.decode(video=0)))
    assert frames == 30  # From the key frame at 3 s to the end.


def test_join_names_a_bad_piece_before_any_work(command, video):
    Path("bad.mp4").write_bytes(b"nothing")
    outcome = command("detect", video("plain.mp4"), "bad.mp4", "--join")
    assert "bad.mp4" in outcome.error and not outcome.out
    assert "--join" in command("detect", video("plain.mp4"), "rtsp://127.0.0.1:1/a", "--join").error


def outputs():
    files = [path for path in Path("out").rglob("[!.]*") if path.is_file()]
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize("events", ["out/e.jsonl", "out/e.csv"])
def test_an_interrupted_run_resumes_to_the_same_outputs(command, video, events, monkeypatch):
    names = copies(video, "a.mp4", "=b.mp4", "c.mp4")
    line = "detect", *names, "--jobs", 1, "--events", events, "--report", "out/report", "--clips", "out/clips"
    assert command(*line).status == 0
    uninterrupted = outputs()
    shutil.rmtree("out")

    def add(progress, entry, add=detect_resume.Progress.add):
        if entry.source != "=b.mp4":
            return add(progress, entry)
        signal.raise_signal(signal.SIGTERM)  # Its events and clips are written, but it is not yet finished.

    with monkeypatch.context() as patch:
        patch.setattr(detect_resume.Progress, "add", add)
        assert command(*line).status == 143
    assert "--resume" in Path("out/report/index.html").read_text()
    assert "--resume" in command(*line).error
    with Path(events).open("a") as file:
        file.write('{"camera": "c.mp4", "ty')
    resumed = command(*line, "--resume")
    assert resumed.status == 0 and "a.mp4: motion" not in resumed.err and "=b.mp4: motion" in resumed.err
    assert outputs() == uninterrupted
    again = command(*line, "--resume")
    assert again.status == 0 and ": motion" not in again.err and outputs() == uninterrupted


def test_resume_reads_what_is_new_changed_or_lost_and_keeps_the_rest(command, video):
    def read():
        outcome = command("detect", "day", "--events", "e.csv", "--resume")
        assert outcome.status == 0, outcome.err
        return {line.partition(":")[0] for line in outcome.err.splitlines() if ": motion" in line}

    copies(video, "day/a.mp4", "day/b.mp4", "day/gone.mp4")
    assert len(read()) == 3
    copies(video, "day/b.mp4", "day/c.mp4")
    Path("day/gone.mp4").unlink()
    assert read() == {"day/b.mp4", "day/c.mp4"}
    assert sorted(Path(row["camera"]).stem for row in table("e.csv")) == ["a", "b", "c", "gone"]
    Path("e.csv").unlink()
    assert len(read()) == len(table("e.csv")) == 3


def test_a_link_is_a_recording_of_its_own_and_another_spelling_is_not(command, video):
    copies(video, "day/a.mp4")
    Path("day/latest.mp4").symlink_to("a.mp4")
    for _ in range(2):
        command("detect", "day", "day/../day/a.mp4", "--report", "report", "--events", "e.csv", "--resume")
        for path in ("e.csv", "report/events.csv"):
            assert sorted(row["camera"] for row in table(path)) == ["day/a.mp4", "day/latest.mp4"]


def test_resume_refuses_what_would_mix_results(command, video):
    line = "detect", video("plain.mp4"), "--resume"
    assert "--events" in command(*line).error
    assert command(*line, "--events", "e.jsonl").status == 0
    before = Path("e.jsonl").read_bytes()
    assert "--min-size" in command(*line, "--events", "e.jsonl", "--min-size", 30).error
    assert Path("e.jsonl").read_bytes() == before
