"""`gpu-bgs detect`, from files to events, masks, overlays and clips."""

import dataclasses
import json
import shutil
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import gpu_bgs
from gpu_bgs.options import Options
from gpu_bgs.video.sources import open_source
from gpu_bgs.video.stills import read_image
from tests.video import footage
from tests.video.footage import COUNT, MOVING, STEADY, UNEVEN, box_at, encode, save_images, scene

LEFT = [[0, 0], [0.5, 0], [0.5, 0.6], [0, 0.6]]
OUTLINE = ("motion_start", "motion_end", "camera_reset")
FLOOR = [[0, 0.7], [1, 0.7], [1, 1], [0, 1]]


def assert_one_passage(outcome, times=STEADY):
    assert outcome.status == 0, outcome.err
    (start,), (end,) = outcome.events("motion_start"), outcome.events("motion_end")
    assert start["frame"] == MOVING.start + 1
    assert start["time"] == pytest.approx(times[MOVING.start], abs=0.002)
    assert end["time"] == pytest.approx(times[MOVING[-1]], abs=0.25)
    ((x, y, width, height),), (left, top, side, _) = start["boxes"], box_at(MOVING.start)
    assert [x, y, x + width, y + height] == pytest.approx([left, top, left + side, top + side], abs=5)


def frames_of(path):
    with open_source(path) as source:
        return list(source)


@pytest.mark.parametrize("name", footage.COLOUR_VIDEOS | footage.OTHER_VIDEOS)
def test_every_kind_of_video_gives_the_same_passage(command, video, name):
    outcome = command("detect", video(name))
    assert_one_passage(outcome)
    assert {event["camera"] for event in outcome.events()} == {str(video(name))}
    assert "Warning" not in outcome.err and "decoded on" in outcome.err


def thermal(frame):
    return (7800 + 0.9 * frame[..., 1] + np.random.default_rng(frame.sum()).random(frame.shape[:2])).astype(
        "u2"
    )


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        ("{}.jpg", lambda frame: frame),
        ("thermal {}.tif", thermal),
        ("12 bits {}.png", lambda frame: frame.astype(np.uint16) * 16),
        ("alpha {}.PNG", lambda frame: np.dstack([frame, frame[..., 0]])),
    ],
)
def test_every_kind_of_folder_gives_the_same_passage(command, name, convert):
    save_images(Path("caméra 1"), map(convert, scene()), name)
    assert_one_passage(command("detect", "caméra 1", "--fps", 10, "--overlay", "seen.mp4"))
    assert np.ptp(frames_of("seen.mp4")[0].image) > 20


def test_events_masks_and_overlay_follow_a_variable_frame_rate(command):
    encode("uneven.mp4", times=UNEVEN)
    assert_one_passage(command("detect", "uneven.mp4", "--masks", "m.mkv", "--overlay", "o.mp4"), UNEVEN)
    for path in ("m.mkv", "o.mp4"):
        assert [frame.time for frame in frames_of(path)] == pytest.approx(UNEVEN, abs=0.002)


def test_masks_equal_the_subtractors_in_a_folder_and_in_a_video(command, video):
    source = video("odd-size.mkv")
    subtractor = gpu_bgs.BackgroundSubtractor()
    expected = [subtractor.detect(frame.pixels, time=frame.time).mask for frame in frames_of(source)]
    assert command("detect", source, "--masks", "a/b").status == 0
    assert command("detect", source, "--masks", "masks.mkv").status == 0
    paths = sorted(Path("a/b").iterdir())
    assert [path.name for path in paths] == [f"bin{number:06d}.png" for number in range(1, COUNT + 1)]
    assert expected[40].any()
    assert np.array_equal(list(map(read_image, paths)), expected)
    assert np.array_equal([frame.image for frame in frames_of("masks.mkv")], expected)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".mov"])
def test_the_overlay_marks_the_object_and_nothing_else(command, video, suffix):
    assert command("detect", video("odd-size.mkv"), "--overlay", f"o{suffix}").status == 0
    frames = frames_of(f"o{suffix}")
    change = frames[40].image[:95, :127].astype(int) - scene(127, 95)[40]
    x, y, width, height = box_at(40)
    assert len(frames) == COUNT
    assert (change[y : y + height, x : x + width] @ [0, -1, 1]).mean() > 40
    assert np.abs(change[55:]).mean() < 5


def test_a_stretch_keeps_the_files_times_and_numbers(command, video):
    outcome = command("detect", video("plain.mp4"), "--start", "0:00.5", "--end", "4s", "--masks", "m")
    assert outcome.events("motion_start")[0]["frame"] == 36
    assert outcome.events()[-1] | {"type": "motion_end", "time": 3.9} == outcome.events()[-1]
    assert sorted(path.name for path in Path("m").iterdir())[::34] == ["bin000006.png", "bin000040.png"]


def test_a_size_change_resets_the_camera_and_detection_goes_on(command):
    footage.joined(Path("two.ts"), scene(160, 120)[:40], scene())
    outcome = command("detect", "two.ts", "--overlay", "o.mp4", "--masks", "m.mkv")
    outline = [(event["type"], event["time"]) for event in outcome.events() if event["type"] in OUTLINE]
    assert outline[:4] == [
        ("motion_start", 3.5),
        ("motion_end", 3.9),
        ("camera_reset", 4),
        ("motion_start", 7.5),
    ]
    assert len(frames_of("o.mp4")) == len(frames_of("m.mkv")) == 100


def test_damaged_frames_raise_no_motion(command):
    outcome = command("detect", footage.damaged(Path("damaged.mkv"), 50), "--masks", "m.mkv")
    assert_one_passage(outcome)
    assert "damaged" in outcome.err
    assert [frame.image.any() for frame in frames_of("m.mkv")[49:]] == [True] + [False] * 10


def test_a_file_cut_short_keeps_its_events_and_its_clip(command):
    footage.cut(encode(Path("cut.mkv"), options={"g": "1"}), 0.75)
    outcome = command("detect", "cut.mkv", "--clips", "clips")
    assert [event["type"] for event in outcome.events() if event["type"] in OUTLINE] == [*OUTLINE[:2]]
    assert "cut.mkv is cut short" in outcome.err
    assert len(frames_of("clips/cut-001.mkv")) > 20


def test_a_folder_of_videos_with_a_bad_one(command, video):
    Path("day").mkdir()
    for name in ("gate.mp4", "Gate.MOV"):
        shutil.copy(video("sound-first.mp4"), Path("day", name))
    Path("day/broken.mp4").write_text("Not a video.")
    cv2.imwrite("day/thumbnail.jpg", scene()[0])
    outputs = ["--masks", "masks", "--overlay", "seen.mp4", "--clips", "clips", "--events", "events.jsonl"]
    outcome = command("detect", "day", *outputs, "--before", 0.4, "--after", 0.5)
    assert "broken.mp4" in outcome.error and outcome.out == ""
    events = [json.loads(line) for line in Path("events.jsonl").read_text().splitlines()]
    ends = sorted(event["camera"] for event in events if event["type"] == "motion_end")
    assert ends == ["day/Gate.MOV", "day/gate.mp4"]
    for name in ("Gate", "gate_2"):
        assert len(frames_of(f"masks/{name}")) == len(frames_of(f"seen-{name}.mp4")) == COUNT
        with av.open(f"clips/{name}-001.mp4") as clip:
            assert clip.streams.audio and 25 <= clip.streams.video[0].frames <= 32


def test_a_picture_of_the_empty_scene_finds_what_is_there_from_the_start(command):
    cv2.imwrite("empty.png", scene()[0])
    outcome = command("detect", save_images(Path("busy"), scene()[35:45]), "--background", "empty.png")
    assert outcome.events("motion_start")[0]["frame"] == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("zones.json", json.dumps({"entrée": LEFT, "floor": FLOOR}).encode()),
        ("windows.JSON", json.dumps({"zones": {"entrée": LEFT}}, ensure_ascii=False).encode("utf-16")),
        ("zones.toml", f'exclude = [{FLOOR}]\r\n[zones]\r\n"entrée" = {LEFT}'.encode("utf-8-sig")),
    ],
)
def test_zones_from_a_file(command, video, name, content):
    Path(name).write_bytes(content)
    assert command("detect", video("plain.mp4"), "--zones", name).events("motion_start")[0]["zones"] == [
        "entrée"
    ]


def test_zones_as_text_or_as_a_mask_image(command, video):
    top = np.zeros((48, 64), np.uint8)
    top[:30] = 255
    cv2.imwrite("top.png", top)
    assert_one_passage(command("detect", video("plain.mp4"), "--zones", "top.png"))
    assert_one_passage(command("detect", video("plain.mp4"), "--exclude", json.dumps([FLOOR])))
    for flags in (["--zones", json.dumps({"floor": FLOOR})], ["--exclude", "top.png"]):
        assert command("detect", video("plain.mp4"), *flags)[:2] == (0, "")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--sensitivity", 3], "sensitivity must be"),
        (["--start", 4, "--end", 3], "must come after"),
        (["--start", 60], "no frames from 60 s"),
        (["--zones", "{gate: 1}"], "not valid JSON"),
        (["--zones", f'{{"a": {LEFT}, "a": {FLOOR}}}'], "'a' is there twice"),
        (["--zones", "absent.json"], "absent.json: No such file"),
        (["--masks", "masks.mp4"], "lossless .mkv"),
        (["--overlay", "overlay.txt"], ".mp4"),
        (["--events", "other.mp4"], "text file"),
        (["--backend", "cuda:99"], "GPU"),
        (["1.jpg"], "give their folder"),
        (["rtsp://me:hunter2@127.0.0.1/", "--join"], "rtsp://***@127.0.0.1/ is not one"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(command, video, flags, cause):
    assert cause in command("detect", video("plain.mp4"), *flags).error
    assert not list(Path().iterdir())


def test_every_detector_option_is_a_flag(command):
    text = command("detect", "--help").out
    assert all(
        f"--{field.name.replace('_', '-')} " in text
        for field in dataclasses.fields(Options)
        if field.name != "pixel_format"
    )


def test_flags_reach_the_detector_and_the_events(command, video):
    paper = ["--method", "paper", "--window", 3]
    assert command("detect", video("plain.mp4"), *paper, "--threshold", "local").events("motion_start")
    assert command("detect", video("plain.mp4"), "--min-duration", 2)[:2] == (0, "")
    assert command("detect", video("plain.mp4"), "--min-size", 60)[:2] == (0, "")
