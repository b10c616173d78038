"""`idle_interval`: fewer frames are decoded, and nothing else changes."""

import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpu_bgs
from gpu_bgs.video.frames import Idle
from gpu_bgs.video.sources import open_source
from tests.video.footage import COLOUR_VIDEOS, COUNT, FPS, MOVING, encode, scene, sending


def idled(path, interval, busy):
    """The frames of a source in which the frames numbered `busy` show something."""
    frames = []
    with open_source(path, threads=3) as source:
        source.idle = Idle(
            interval, lambda: frames[-1].number not in busy, lambda frame: frame.number in busy
        )
        frames.extend(source)  # One by one, as `is_quiet` needs.
    assert not source.problems
    return frames


@pytest.mark.parametrize("name", COLOUR_VIDEOS)
@settings(derandomize=True, deadline=None, max_examples=3)
@given(first=st.integers(1, COUNT), length=st.integers(25, 40), interval=st.sampled_from([0.9, 1, 1.3, 2]))
def test_frames_are_those_of_a_full_decoding_and_none_that_is_busy_is_left_out(
    video, name, first, length, interval
):
    busy = range(first, min(first + length, COUNT + 1))
    with open_source(video(name)) as source:
        whole = list(source)
    frames = idled(video(name), interval, busy)
    numbers = [frame.number for frame in frames]
    assert numbers == sorted(set(numbers)) and {*busy, COUNT} <= set(numbers)
    for frame in frames:
        expected = whole[frame.number - 1]
        assert (frame.time, frame.corrupt) == (expected.time, False)
        assert np.array_equal(frame.image, expected.image)


@pytest.mark.parametrize("name", ["plain.mp4", "open-groups.mp4", "hevc.mp4", "sound-first.mp4", "mjpeg.avi"])
def test_a_quiet_video_gives_a_key_frame_each_interval(video, name):
    times = [frame.time for frame in idled(video(name), 1, ())]
    assert len([time for time in times if 1 < time < 5]) <= 5 and np.diff(times).max() <= 1.01


@pytest.mark.parametrize("group", [25, 1000])
def test_with_rare_key_frames_or_none_all_is_decoded(tmp_path, group):
    path = encode(tmp_path / "rare.mp4", options={"g": str(group), "sc_threshold": "0"})
    assert len(idled(path, 1, ())) == COUNT


def long_scene():
    """Quiet for 9.5 s, a passage of 1.5 s, and quiet again."""
    return scene()[:30] * 2 + scene() + scene()[:30] * 3


def test_detect_gives_the_same_events_from_fewer_frames(command):
    encode("long.mp4", long_scene())
    full, idle = command("detect", "long.mp4"), command("detect", "long.mp4", "--idle-interval", 1)

    def outline(outcome):
        return [
            (event["type"], event["time"], event.get("frame"))
            for event in outcome.events()
            if "motion" in event["type"]
        ]

    assert outline(idle) == outline(full) and ("motion_start", 9.5, 96) in outline(full)
    assert [event["type"] for event in idle.events()] == [event["type"] for event in full.events()]
    assert "frames 210 " in full.err and int(idle.err.partition(" frames ")[2].split()[0]) < 130


def test_masks_need_every_frame(command, tmp_path):
    encode("quiet.mp4", scene()[:30] * 2)
    assert command("detect", "quiet.mp4", "--idle-interval", 1, "--masks", "m").status == 0
    assert len(list((tmp_path / "m").iterdir())) == COUNT


def test_a_live_camera_loses_no_frame_when_it_wakes(serve_http, tmp_path):
    pytest.importorskip("aiohttp", reason="`watch` needs the extra `serve`.")
    data = encode(tmp_path / "live.ts", options={"bf": "0"}).read_bytes()

    def in_real_time(handler):
        sending(b"")(handler)
        for part in np.array_split(np.frombuffer(data, np.uint8), COUNT):
            handler.wfile.write(part)
            time.sleep(1 / FPS)

    host = serve_http(in_real_time)
    config = {"cameras": {"yard": {"source": f"http://{host}/", "idle_interval": 1, "timeout": 60}}}
    events, deadline = {}, time.monotonic() + 30
    for batch in gpu_bgs.watch(config):
        events |= {event["type"]: event for item in batch for event in item.events}
        if "motion_start" in events or time.monotonic() > deadline:
            break
    assert events["motion_start"]["frame"] == MOVING.start + 1
