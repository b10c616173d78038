import logging
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

import gpu_bgs
from gpu_bgs.backends import to_host
from gpu_bgs.detection.camera import Camera
from gpu_bgs.evaluation.synthetic import Scene, Walker
from gpu_bgs.events import EventTracker
from gpu_bgs.video.sources import open_source
from tests.serve.rig import film, free_port, get, read_events, wait_for, write_config


def watch_all(sources, **settings):
    """Each camera's items."""
    items = {name: [] for name in sources}
    cameras = {name: {"source": source} for name, source in sources.items()}
    for batch in gpu_bgs.watch({"cameras": cameras, **settings}):
        for item in batch:
            items[item.camera].append(item)
    return items


def events_of(items, *kinds):
    return [event for item in items for event in item.events if not kinds or event["type"] in kinds]


def test_files_give_every_frame_and_what_a_lone_subtractor_finds(backend, tmp_path):
    sources = {
        "wide": film(tmp_path / "wide.mp4", size=(128, 72), seconds=4),
        "small": film(tmp_path / "small.mp4", size=(96, 72), seconds=4, seed=1),
    }
    for name, items in watch_all(sources, backend=backend).items():
        subtractor = gpu_bgs.BackgroundSubtractor(backend=backend)
        tracker, events = EventTracker(name, subtractor.options), []
        with open_source(sources[name], device=subtractor.backend) as source:
            for item, frame in zip(items, source, strict=True):
                found = subtractor.detect(frame.pixels, time=frame.time)
                events += tracker.update(found, frame.time, frame.number)
                assert (item.frame, item.time) == (frame.number, frame.time)
                assert np.array_equal(to_host(item.image), to_host(frame.image))
                assert np.array_equal(item.boxes, found.boxes)
        assert events_of(items) == events + tracker.finish()
        assert events_of(items)[-1]["type"] == "motion_end"


def test_watch_and_detect_agree_on_a_folder_of_12_bit_frames(command, tmp_path):
    folder = tmp_path / "frames"
    folder.mkdir()
    scene = Scene([Walker([(3, 0.1, 0.9), (5, 0.9, 0.9)])], size=(160, 120))
    for number, shot in enumerate(scene.film(6, fps=10)):
        cv2.imwrite(folder / f"{number}.png", shot.frame.astype(np.uint16) * 16)
    items = watch_all({str(folder): folder}, defaults={"fps": 10})[str(folder)]
    assert events_of(items, "motion_start")
    assert events_of(items) == command("detect", folder, "--fps", 10).events()


def test_grey_sources_give_colour_images(tmp_path):
    cv2.imwrite(tmp_path / "1.png", Scene(size=(96, 72)).shot(0).frame[..., 1])
    (item,) = watch_all({"a": tmp_path})["a"]
    assert item.image.shape == (72, 96, 3)


def test_frames_that_max_fps_skips_are_not_yielded(walk):
    items = watch_all({"a": walk}, defaults={"max_fps": 2})["a"]
    assert [item.time for item in items][:16] == [index / 2 for index in range(16)]


@pytest.mark.parametrize("max_fps", [3, 7.5, 10])
def test_max_fps_picks_the_frames_that_a_lone_subtractor_does(walk, max_fps):
    subtractor = gpu_bgs.BackgroundSubtractor(max_fps=max_fps)
    with open_source(walk) as source:
        found = {frame.number: subtractor.detect(frame.pixels, time=frame.time) for frame in source}
    items = watch_all({"a": walk}, defaults={"max_fps": max_fps})["a"]
    assert [item.frame for item in items] == [number for number in found if not found[number].skipped]
    assert all(np.array_equal(item.boxes, found[item.frame].boxes) for item in items)


def test_a_mistake_is_raised_before_the_first_batch():
    with pytest.raises(gpu_bgs.InputError, match="Did you mean 'source'"):
        gpu_bgs.watch({"cameras": {"a": {"sourc": "a.mp4"}}})


def test_leaving_early_ends_the_event_and_saves_the_model(walk, tmp_path):
    port = free_port()
    config = write_config(tmp_path / "site.toml", {"door": walk}, listen=f"127.0.0.1:{port}")
    for batch in gpu_bgs.watch(config, http=True):
        if events_of(batch, "motion_start"):
            assert b'gpu_bgs_motion{camera="door"} 1' in get(f"http://127.0.0.1:{port}/metrics")[1]
            break
    assert read_events(tmp_path / "events.jsonl")[-1]["type"] == "motion_end"
    assert gpu_bgs.BackgroundSubtractor.load(tmp_path / "state/door.npz").frame_shape == (120, 160, 3)
    wait_for(lambda: not {"site", "web", "camera door"} & {thread.name for thread in threading.enumerate()})


def test_a_program_that_just_ends_saves_its_models(walk, tmp_path):
    config = write_config(tmp_path / "site.toml", {"door": walk})
    program = f"import gpu_bgs; batches = gpu_bgs.watch({str(config)!r}); next(batches)"
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60, cwd=Path(__file__).parents[2])
    assert (tmp_path / "state/door.npz").exists()


def test_a_failing_backend_is_raised_after_the_models_are_saved(walk, tmp_path, monkeypatch):
    def fail(*arguments, **keywords):
        raise gpu_bgs.BackendError("It fell off the bus.")

    with pytest.raises(gpu_bgs.BackendError, match="off the bus"):
        for _ in gpu_bgs.watch({"cameras": {"door": {"source": walk}}, "state_dir": tmp_path}):
            monkeypatch.setattr(gpu_bgs.CameraGroup, "detect", fail)
    assert (tmp_path / "door.npz").exists()


def test_a_resumed_model_sees_who_is_there_from_the_first_frame(tmp_path):
    # Both in one format: another codec's artefacts would be a change of the whole frame.
    for folder, actors, seconds in (
        ("empty", [], 4),
        ("next", [Walker([(0, 0.5, 0.9), (1, 0.6, 0.9)])], 0.3),
    ):
        (tmp_path / folder).mkdir()
        for number, shot in enumerate(Scene(actors, size=(160, 120)).film(seconds, fps=10)):
            cv2.imwrite(tmp_path / folder / f"{number}.png", shot.frame)
    watch_all({"door": tmp_path / "empty"}, state_dir=tmp_path)
    assert not len(watch_all({"door": tmp_path / "next"})["door"][0].boxes)
    assert len(watch_all({"door": tmp_path / "next"}, state_dir=tmp_path)["door"][0].boxes)


def test_a_damaged_model_is_named_and_left_alone(walk, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    (tmp_path / "door.npz").write_bytes(b"rubbish")
    assert events_of(watch_all({"door": walk}, state_dir=tmp_path)["door"], "motion_start")
    assert "door.npz" in caplog.text and "damaged" in caplog.text
    watch_all({"door": walk}, state_dir=tmp_path)
    assert "door resumed" in caplog.text
    assert (tmp_path / "door.npz").read_bytes() == b"rubbish"


def test_a_new_resolution_resets_that_camera_alone(walk, tmp_path):
    parts = [film(tmp_path / f"{width}.ts", size=(width, 72), seconds=1) for width in (96, 128)]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    items = watch_all({"changing": tmp_path / "both.ts", "steady": walk})
    (reset,) = events_of(items["changing"], "camera_reset")
    assert (reset["width"], len(items["changing"])) == (128, 20)
    assert events_of(items["steady"]) == events_of(watch_all({"steady": walk})["steady"])


def test_corrupt_frames_are_passed_over(tmp_path):
    data = bytearray(film(tmp_path / "still.h264", seconds=6, walks=[]).read_bytes())
    start = data.rindex(b"\0\0\1\x65", 0, len(data) * 3 // 4)  # A key frame.
    del data[start + 300 : start + 1500]
    (tmp_path / "still.h264").write_bytes(data)
    items = watch_all({"a": tmp_path / "still.h264"})["a"]
    assert 40 <= len(items) < 60 and items[-1].frame == 60
    assert not events_of(items)


def test_a_missing_file_and_a_camera_without_memory_harm_no_other(walk, tmp_path, monkeypatch):
    make_detector = Camera.make_detector

    def small_only(self, frame):
        if frame.width > 160:
            raise MemoryError("no room")
        return make_detector(self, frame)

    monkeypatch.setattr(Camera, "make_detector", small_only)
    large = film(tmp_path / "large.mp4", size=(192, 108), seconds=1)
    items = watch_all({"missing": tmp_path / "none.mp4", "large": large, "good": walk})
    for name, cause in [("missing", "No such file"), ("large", "Out of memory")]:
        (item,) = items[name]
        assert (item.image, item.boxes.shape) == (None, (0, 4))
        assert item.events[0]["type"] == "camera_down" and cause in item.events[0]["reason"]
    assert len(items["good"]) == 80


def test_a_camera_whose_kernels_are_compiling_holds_up_no_other(walk, tmp_path, monkeypatch):
    make_detector, compiled = Camera.make_detector, threading.Event()

    def slow_for_wide_frames(self, frame):
        assert frame.width <= 160 or compiled.wait(60)
        return make_detector(self, frame)

    monkeypatch.setattr(Camera, "make_detector", slow_for_wide_frames)
    wide, order = film(tmp_path / "wide.mp4", size=(192, 108), seconds=1), []
    for batch in gpu_bgs.watch({"cameras": {"new": {"source": wide}, "usual": {"source": walk}}}):
        order += [item.camera for item in batch if item.frame]
        if len(order) == 80:
            compiled.set()
    assert order == ["usual"] * 80 + ["new"] * 10
