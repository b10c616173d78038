"""Videos as cameras, phones and recorders really save them."""

import av
import numpy as np
import pytest

from gpu_bgs import BackgroundSubtractor, YuvImage
from gpu_bgs.errors import InputError
from gpu_bgs.video.decoder import Decoder
from gpu_bgs.video.sources import open_source
from tests.video import footage
from tests.video.footage import COLOUR_VIDEOS, COUNT, HEVC, STEADY, UNEVEN, encode, scene


def read(path, **options):
    with open_source(path, **options) as source:
        return list(source), source.problems


def difference(frame, expected):
    return np.abs(frame.image * (255 / frame.white) - expected).mean()


@pytest.mark.parametrize("name", COLOUR_VIDEOS)
def test_every_frame_comes_upright_in_order_on_time_and_at_full_range(video, name):
    frames, problems = read(video(name))
    assert [frame.number for frame in frames] == list(range(1, COUNT + 1))
    assert [frame.time for frame in frames] == pytest.approx(STEADY, abs=0.002)
    assert max(map(difference, frames, scene())) < 3.5
    assert not problems and not any(frame.corrupt for frame in frames)


@pytest.mark.parametrize("name", COLOUR_VIDEOS)
@pytest.mark.parametrize("start", [0.3, 2.0, 4.15])
def test_a_stretch_has_the_same_frames_as_the_whole(video, name, start):
    whole = [frame for frame in read(video(name))[0] if start <= frame.time < 5]
    part, problems = read(video(name), start=start, end=5)
    assert [(frame.number, frame.time) for frame in part] == [(frame.number, frame.time) for frame in whole]
    assert all(np.array_equal(ours.image, theirs.image) for ours, theirs in zip(part, whole, strict=True))
    assert not problems


@pytest.mark.parametrize("lost", [3, 10])
@pytest.mark.parametrize(
    ("codec", "options"),
    [("libx264", None), ("libx265", HEVC), ("mpeg4", {"g": "10"}), ("mpeg2video", {"g": "10", "bf": "2"})],
)
def test_a_video_whose_beginning_was_cut_off(tmp_path, codec, options, lost):
    late = footage.without_beginning(encode(tmp_path / "whole.mkv", None, codec, options=options), lost)
    frames = read(late)[0]
    pairs = zip(reversed(frames), reversed(scene()), strict=False)
    assert max(difference(frame, filmed) for frame, filmed in pairs if not frame.corrupt) < 3.5
    whole = [(frame.number, frame.time) for frame in frames]
    for start in (0.2, 1.1, 3):
        part = [(frame.number, frame.time) for frame in read(late, start=start)[0]]
        assert part == [(number, time) for number, time in whole if time >= start]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_variable_frame_rate(tmp_path, suffix):
    frames, problems = read(encode(tmp_path / f"uneven{suffix}", times=UNEVEN))
    assert [frame.time for frame in frames] == pytest.approx(UNEVEN, abs=0.002)
    assert not problems


def test_fps_times_a_video_with_no_timestamps(video):
    assert read(video("no-timestamps.h264"), fps=2)[0][10].time == 5


@pytest.mark.parametrize(("name", "white"), [("grey.mkv", 255), ("grey-12-bit.mkv", 65535)])
def test_grey_stays_grey_and_deep_stays_deep(video, name, white):
    frame = read(video(name))[0][40]
    assert frame.white == white
    assert difference(frame, scene()[40][..., 1]) < 0.6


def test_a_palette_is_applied(video):
    green = scene()[40][..., 1]
    assert np.array_equal(read(video("paletted.mov"))[0][40].image, np.dstack([green // 2, green, green]))


@pytest.mark.parametrize("size", [(127, 95), (3, 2), (1, 1)])
def test_odd_and_tiny_sizes(tmp_path, size):
    frames, _ = read(encode(tmp_path / "odd.mkv", scene(*size, count=3), "ffv1"))
    assert len(frames) == 3
    assert max(map(difference, frames, scene(*size, count=3))) < 3.5


def test_a_size_change(tmp_path):
    frames, _ = read(footage.joined(tmp_path / "two.ts", scene()[:20], scene(64, 48)[:20]))
    assert [frame.image.shape[:2] for frame in frames] == [(96, 128)] * 20 + [(48, 64)] * 20
    assert [frame.time for frame in frames] == pytest.approx(STEADY[:40])


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("cut.mp4", {"muxing": {"movflags": "faststart"}}),
        ("cut.mkv", {}),
        ("cut.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("cut.ts", {"options": {"g": "1"}}),
    ],
)
def test_a_file_cut_short_gives_what_it_has_and_says_so(tmp_path, caplog, name, saved):
    frames, problems = read(footage.cut(encode(tmp_path / name, **saved), 0.6))
    whole = [frame for frame in frames if not frame.corrupt]
    assert 25 < len(whole) < 45
    assert all(difference(frame, scene()[round(frame.time * 10)]) < 3.5 for frame in whole)
    assert len(problems) == 1 and name in caplog.text


@pytest.mark.parametrize("threads", [1, 3])
def test_damage_is_flagged_until_the_next_key_frame(tmp_path, threads):
    frames, problems = read(footage.damaged(tmp_path / "damaged.mkv", 10), threads=threads)
    assert [frame.number for frame in frames if frame.corrupt] == list(range(11, 21))
    assert "10 of its frames" in problems[0]


@pytest.mark.parametrize("suffix", [".hevc", ".mkv"])
def test_h265_that_lacks_a_reference_frame_is_reported_and_keeps_its_numbers(tmp_path, suffix):
    path = encode(tmp_path / f"whole{suffix}", None, "libx265", options=footage.HEVC)
    with av.open(path) as whole, av.open(tmp_path / f"damaged{suffix}", "w") as damaged:
        stream = damaged.add_stream_from_template(whole.streams[0])
        for index, packet in enumerate(whole.demux()):
            if packet.size and index != 21:
                packet.stream = stream
                if packet.pts is None:
                    packet.pts = packet.dts = index
                damaged.mux(packet)
    frames, problems = read(tmp_path / f"damaged{suffix}")
    assert len(frames) == COUNT - 1 and "damaged" in problems[0]
    assert all(20 <= frame.number <= 30 for frame in frames if frame.corrupt)


def test_raw_h265_loses_no_frame_in_silence_when_a_pictures_header_is_damaged(tmp_path):
    whole = encode(tmp_path / "whole.h265", None, "libx265", options=footage.HEVC)
    with av.open(whole) as container:
        packets = [bytes(packet) for packet in container.demux()]
    counts = set()
    for index in range(21, 30):
        header = packets[index].rindex(b"\0\0\1") + 5
        spoilt = packets[index][:header] + b"\x80\x10\x10" + packets[index][header + 3 :]
        (tmp_path / "damaged.h265").write_bytes(b"".join([*packets[:index], spoilt, *packets[index + 1 :]]))
        frames, problems = read(tmp_path / "damaged.h265")
        counts.add(len(frames))
        assert problems or len(frames) == COUNT
    assert min(counts) < COUNT


@pytest.mark.parametrize("index", [22, 29, 30])
def test_frames_that_build_on_a_lost_one_are_flagged(tmp_path, index):
    path = encode(tmp_path / "lossy.ts", options={"bf": "0"})
    whole = {frame.time: frame.image for frame in read(path)[0]}
    with av.open(path) as container:
        places = [packet.pos for packet in container.demux()]
    data = path.read_bytes()
    path.write_bytes(data[: places[index]] + data[places[index + 1] :])
    frames, problems = read(path)
    usable = [frame for frame in frames if not frame.corrupt]
    assert len(usable) >= COUNT - 12 and "damaged" in problems[0]
    assert all(np.array_equal(frame.image, whole[frame.time]) for frame in usable)


def test_a_frame_that_cannot_be_decoded_is_reported_even_if_no_other_builds_on_it(tmp_path):
    path = encode(tmp_path / "stills.avi", None, "mjpeg", "yuvj420p")
    with av.open(path) as container:
        packet = bytes(list(container.demux(video=0))[30])
    path.write_bytes(path.read_bytes().replace(packet, bytes(len(packet))))
    frames, problems = read(path)
    assert len(frames) == COUNT - 1 and "1 of its frames" in problems[0]


@pytest.mark.parametrize("name", COLOUR_VIDEOS)
def test_the_planes_show_the_detector_what_the_image_does(video, name):
    frame = read(video(name), start=4, end=4.05)[0][0]
    assert isinstance(frame.pixels, YuvImage) == (name != "mjpeg.avi")
    seen, expected = (
        BackgroundSubtractor(backend="numpy", background=each).getBackgroundImage() / frame.white
        for each in (frame.pixels, frame.image)
    )
    assert np.abs(seen - expected).mean() < 2 / 255  # FFmpeg's conversion rounds down


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("song.m4a", lambda path: encode(path, [], sound="aac"), "only sound"),
        ("album.mp4", lambda path: encode(path, [], sound="aac", cover=True), "only sound"),
        ("unfinished.mp4", lambda path: footage.cut(encode(path), 0.6), "unfinished"),
        ("empty.mkv", lambda path: path.touch(), "not a video"),
        ("notes.txt", lambda path: path.write_text("Not a film.\n" * 500), "no video"),
        ("missing.mp4", lambda path: None, "No such file"),
        (
            "wide.mkv",
            lambda path: encode(path, [np.zeros((2, 20000), np.uint8)], "ffv1", "gray"),
            "20000 x 2",
        ),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path / name)


def test_tags_in_another_encoding_do_no_harm(tmp_path, video):
    data = video("plain.mp4").read_bytes()
    (tmp_path / "latin.mp4").write_bytes(data.replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    assert len(read(tmp_path / "latin.mp4")[0]) == COUNT


def test_only_the_first_group_is_decoded_before_the_start(video, monkeypatch):
    decoded = []
    decode = Decoder.decode
    monkeypatch.setattr(
        Decoder, "decode", lambda self, packet: decoded.append(packet) or decode(self, packet)
    )
    read(video("plain.mp4"), start=5.5)
    times = [packet.pts * packet.time_base for packet in decoded if packet]
    assert len(times) == 20 and not any(1 <= time < 5 for time in times)
