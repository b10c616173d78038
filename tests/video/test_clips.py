import io
import math
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu_bgs.video.clip_cutter import ClipCutter
from gpu_bgs.video.containers import open_video
from gpu_bgs.video.packet_ring import PacketRing, RecordedPackets
from gpu_bgs.video.packets import read_packets
from gpu_bgs.video.sources import open_source
from tests.video.footage import COLOUR_VIDEOS, FPS, HEVC, encode, scene, without_beginning


class Files(dict):
    """Clips in memory."""

    def create(self, motion, suffix):
        self[name := f"{len(self)}{suffix}"] = io.BytesIO()
        return name

    def write(self, name, offset, data):
        self[name].seek(offset)
        self[name].write(data)

    def save(self, folder):
        for name, file in self.items():
            (folder / name).write_bytes(file.getvalue())
        return [folder / name for name in self]


def cut(source, spans, folder, *, merge=False, longest=math.inf, same_kind=True):
    cutter = ClipCutter(files := Files(), merge=merge, longest=longest, same_kind=same_kind)
    cutter.follow(RecordedPackets(str(source), FPS, limit=math.inf), 0)
    for number, (start, end) in enumerate(spans):
        clip = cutter.begin(number, start, end)
        cutter.advance(start)
        clip.is_final = True
    cutter.follow(None, 0)
    return files.save(folder)


def pictures(path):
    with open_source(path) as source:
        return [frame.image.tobytes() for frame in source]


def assert_holds(clip, whole, start, end):
    """Equal pixels show that nothing was encoded again."""
    wanted = whole[max(0, round(start * FPS)) : round(end * FPS) + 1]
    assert b"".join(wanted) in b"".join(clip)
    assert len(clip) <= len(wanted) + 15


@pytest.mark.parametrize("same_kind", [True, False])
@pytest.mark.parametrize("name", COLOUR_VIDEOS)
def test_clips_hold_the_very_pictures_of_their_spans(video, tmp_path, name, same_kind):
    spans = [(-1, 0.5), (2.5, 4.2), (3.4, 3.8), (5.5, 9)]
    paths = cut(video(name), spans, tmp_path, same_kind=same_kind)
    whole = pictures(video(name))
    for span, path in zip(spans, paths, strict=True):
        assert_holds(pictures(path), whole, *span)


@pytest.mark.parametrize("same_kind", [True, False])
@pytest.mark.parametrize("name", ["sound-first.mp4", "telephone-sound.mov", "recorder.mpg"])
def test_sound_comes_along_in_step(video, tmp_path, name, same_kind):
    (path,) = cut(video(name), [(2.5, 4)], tmp_path, same_kind=same_kind)
    with av.open(path) as clip:
        frames = list(clip.decode(audio=0))
        picture = clip.streams.video[0]
        assert frames[0].time == pytest.approx(float(picture.start_time * picture.time_base), abs=0.15)
    assert sum(frame.samples for frame in frames) / 48000 == pytest.approx(
        len(pictures(path)) / FPS, abs=0.35
    )
    assert np.ptp(frames[2].to_ndarray()) > 0


@pytest.mark.parametrize("reordered", ["0", "3"])
def test_h264_that_was_remuxed_from_mp4_to_avi(tmp_path, reordered):
    source = tmp_path / "remuxed.avi"
    with av.open(encode(tmp_path / "a.mp4", options={"bf": reordered})) as mp4, av.open(source, "w") as avi:
        stream = avi.add_stream_from_template(mp4.streams.video[0])
        stream.codec_context.codec_tag, stream.time_base = "avc1", 1 / mp4.streams.video[0].average_rate
        for packet in read_packets(mp4):
            packet.stream = stream
            avi.mux(packet)
    (path,) = cut(source, [(2.5, 4)], tmp_path)
    assert_holds(pictures(path), pictures(source), 2.5, 4)


@pytest.fixture(scope="module")
def unlike_pictures(tmp_path_factory):
    frames = [np.roll(frame, index, axis=1) for index, frame in enumerate(scene())]
    return encode(tmp_path_factory.mktemp("unlike") / "pan.mp4", frames)


@given(st.lists(st.integers(0, 59), min_size=2, max_size=8, unique=True).map(sorted))
def test_merged_clips_hold_every_wanted_picture_once(unlike_pictures, tmp_path_factory, edges):
    spans = [
        (start / FPS - 0.2, end / FPS + 0.2) for start, end in zip(edges[::2], edges[1::2], strict=False)
    ]
    paths = cut(unlike_pictures, spans, tmp_path_factory.mktemp("clips"), merge=True)
    whole, clips = pictures(unlike_pictures), [pictures(path) for path in paths]
    for start, end in spans:
        wanted = set(whole[max(0, round(start * FPS)) : round(end * FPS) + 1])
        assert any(wanted <= set(clip) for clip in clips)
    assert sum(map(len, clips)) == len(set().union(*clips))


def test_clips_that_do_not_overlap_stay_apart(video, tmp_path):
    assert len(cut(video("plain.mp4"), [(0, 1.2), (1.8, 2.4), (4.1, 5)], tmp_path, merge=True)) == 2


def test_a_long_clip_is_cut_into_pieces_that_lose_nothing(video, tmp_path):
    paths = cut(video("sound-first.mp4"), [(0, 6)], tmp_path, longest=2)
    assert [len(pictures(path)) for path in paths] == [20, 20, 20]
    assert [picture for path in paths for picture in pictures(path)] == pictures(video("sound-first.mp4"))


def stream(path, limit):
    """A live ring, and the packets to put in it."""
    container, picture = open_video(str(path))
    return PacketRing(picture, FPS, live=True, limit=limit), read_packets(container)


@pytest.mark.parametrize("name", ["plain.mp4", "telephone-sound.mov", "full-range.mkv"])
def test_a_clip_that_was_never_closed_plays(video, tmp_path, name):
    ring, packets = stream(video(name), math.inf)
    cutter = ClipCutter(files := Files(), merge=False, longest=math.inf, same_kind=False)
    cutter.follow(ring, 0)
    cutter.begin(1, 0, 100)
    for packet in packets:
        ring.add(packet)
        cutter.advance(0)
    (path,) = files.save(tmp_path)
    assert pictures(path)[:40] == pictures(video(name))[:40]


def test_reordered_pictures_that_come_with_only_display_times_keep_them(video, tmp_path):
    ring, packets = stream(video("plain.mp4"), math.inf)
    for packet in packets:
        packet.dts = packet.pts
        ring.add(packet)
    cutter = ClipCutter(files := Files(), merge=False, longest=math.inf, same_kind=False)
    cutter.follow(ring, 0)
    cutter.begin(1, 1, 7)
    cutter.follow(None, 0)
    with open_source(files.save(tmp_path)[0]) as clip:
        assert [frame.time for frame in clip] == pytest.approx(np.arange(50) / FPS, abs=0.005)


def test_a_full_ring_drops_its_oldest_and_a_clip_resumes_at_a_key_frame(video, tmp_path):
    limit = video("plain.mp4").stat().st_size // 2
    ring, packets = stream(video("plain.mp4"), limit)
    cutter = ClipCutter(files := Files(), merge=False, longest=math.inf, same_kind=False)
    cutter.follow(ring, 0)
    clip = cutter.begin(1, 0, 0.5)
    for packet in packets:
        ring.add(packet)
        assert ring.size <= limit
        cutter.advance(0)
    clip.end = 6
    cutter.follow(None, 0)
    first, second = map(pictures, files.save(tmp_path))
    whole = pictures(video("plain.mp4"))
    assert first[:6] == whole[:6] and len(second) >= 10 and second == whole[-len(second) :]


def test_detect_gives_events_that_are_close_one_clip(command):
    frames = [*scene(), *scene()[10:], *scene()[:30] * 3, *scene()]
    outcome = command("detect", encode("three.mp4", frames), "--clips", "clips", "--before", 3)
    ends = [event for event in outcome.events() if event["type"] == "motion_end"]
    assert [end["clip"] for end in ends] == ["three-001.mp4", "three-001.mp4", "three-002.mp4"]
    whole = pictures("three.mp4")
    for end in ends:
        first, offset = round(end["start"] * FPS), round(end["clip_offset"] * FPS)
        assert pictures(f"clips/{end['clip']}")[offset - 30 :][:60] == whole[first - 30 :][:60]


@pytest.mark.parametrize(("codec", "options"), [("libx264", None), ("libx265", HEVC), ("mpeg4", {"g": "10"})])
def test_clips_are_on_time_when_the_video_begins_between_key_frames(command, codec, options):
    without_beginning(encode(Path("whole.mkv"), scene()[:10] + scene(), codec, options=options), 3)
    outcome = command("detect", "late.mkv", "--clips", "clips", "--before", 0)
    (end,) = (event for event in outcome.events() if event["type"] == "motion_end")
    with open_source("late.mkv") as source:
        first = next(frame for frame in source if frame.time > end["start"] - 0.01).image.tobytes()
    assert pictures("clips/late-001.mkv").index(first) == round(end["clip_offset"] * FPS)
