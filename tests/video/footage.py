"""A small generated scene, and the many ways in which it can be saved."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

FPS = 10
COUNT = 60
MOVING = range(35, 50)  # Indices of the frames that show the object: 3.5 s to 4.9 s.
SIDE = 20


def box_at(index):
    return [8 + 4 * (index - MOVING.start), 20, SIDE, SIDE]


@cache
def scene(width=128, height=96, count=COUNT, moving=MOVING):
    """BGR frames of a textured wall, with a chequered square that crosses it."""
    random = np.random.default_rng(0)
    wall = cv2.GaussianBlur(random.normal(0, 60, (height, width)), (0, 0), 1.5)[..., None] + [90, 110, 130]
    chequers = (np.indices((SIDE, SIDE)) // 5).sum(axis=0) % 2
    square = np.where(chequers[..., None], [215, 235, 235], [50, 25, 25])
    frames = []
    for index in range(count):
        frame = wall + random.normal(0, 1, wall.shape)
        if index in moving:
            x, y, _, _ = box_at(MOVING.start + index % len(MOVING) if moving != MOVING else index)
            frame[y : y + SIDE, x : x + SIDE] = square[: max(height - y, 0), : max(width - x, 0)]
        frames.append(frame.clip(0, 255).round().astype(np.uint8))
    return frames


def encode(
    path, frames=None, codec="libx264", pixels="yuv420p", *, times=None, options=None, muxing=None, **extras
):
    """Save frames. Extras: `sound` (a codec, stored first), `cover`, `rotation`, and codec attributes."""
    frames = scene() if frames is None else frames
    sound, cover, rotation = (extras.pop(name, None) for name in ("sound", "cover", "rotation"))
    options = {"crf": "14", "g": "10"} | (options or {}) if codec == "libx264" else options
    with av.open(f"file:{path}", "w", container_options=muxing) as container:
        audio = container.add_stream(sound, 48000, layout="mono") if sound else None
        if cover:
            art = container.add_stream("mjpeg", width=320, height=320, pix_fmt="yuvj420p")
            art.disposition = av.stream.Disposition.attached_pic.value
        if frames:
            video = container.add_stream(codec, FPS, options, pix_fmt=pixels, bit_rate=2_000_000)
            video.codec_context.height, video.codec_context.width = frames[0].shape[:2]
            video.codec_context.thread_count = 1
            if times is not None:
                video.codec_context.time_base = Fraction(1, 1000)
            if rotation:
                video.set_display_rotation(rotation)
            for name, value in extras.items():
                setattr(video.codec_context, name, value)
        if cover:
            picture = av.VideoFrame.from_ndarray(np.zeros((320, 320, 3), np.uint8), "bgr24")
            container.mux(art.encode(picture) + art.encode())
        for index in range(len(frames) or COUNT):
            if audio:
                tone = (8000 * np.sin(np.arange(4800) * 0.3)).astype(np.int16)[None]
                samples = av.AudioFrame.from_ndarray(tone, "s16", "mono")
                samples.sample_rate, samples.pts = 48000, index * 4800
                container.mux(audio.encode(samples))
            if frames:
                picture = _picture(frames[index], pixels, extras)
                picture.pts = index if times is None else round(times[index] * 1000)
                container.mux(video.encode(picture))
        container.mux((video.encode() if frames else []) + (audio.encode() if audio else []))
    return path


def _picture(frame, pixels, tags):
    if pixels == "pal8":
        levels = np.arange(256, dtype=np.uint8)
        palette = np.stack([np.full(256, 255, np.uint8), levels, levels, levels // 2], axis=1)
        return av.VideoFrame.from_ndarray((frame[..., 1].copy(), palette), "pal8")
    layout = {(2, 1): "gray", (2, 2): "gray16le", (3, 1): "bgr24"}[frame.ndim, frame.itemsize]
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), layout).reformat(
        format=pixels,
        dst_color_range=tags.get("color_range"),
        dst_colorspace="ITU709" if tags.get("colorspace") == 1 else None,
    )


def turned(path, degrees):
    """As a phone saves it: pixels on their side, and a note to turn them counterclockwise."""
    return encode(path, [np.rot90(frame, -degrees // 90) for frame in scene()], rotation=degrees)


def with_wrong_count(path, count):
    data = bytearray(encode(path, None, "mpeg4").read_bytes())
    for tag, offset in ((b"avih", 24), (b"strh", 40)):
        place = data.index(tag) + offset
        data[place : place + 4] = count.to_bytes(4, "little")
    path.write_bytes(data)
    return path


def joined(path, *parts):
    """Recordings put end to end, as `cat` does: the clock restarts at each joint."""
    path.write_bytes(b"".join(encode(path, part).read_bytes() for part in parts))
    return path


def cut(path, share):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


def without_beginning(path, count):
    """Drop the first packets, as a recorder that starts a file between key frames does."""
    late = path.with_stem("late")
    with av.open(path) as whole, av.open(late, "w") as output:
        stream = output.add_stream_from_template(whole.streams.video[0], opaque=True)
        for packet in [packet for packet in whole.demux() if packet.size][count:]:
            packet.stream = stream
            output.mux(packet)
    return late


def damaged(path, index):
    """Overwrite the middle of one frame's data."""
    encode(path, options={"bf": "0"})
    with av.open(path) as container:
        packet = bytes(list(container.demux(video=0))[index])
    data = path.read_bytes()
    path.write_bytes(data.replace(packet, packet[:30] + b"\xff\x55" * 20 + packet[70:]))
    return path


HEVC = {"x265-params": "log-level=none:keyint=10:crf=14:pools=none", "preset": "ultrafast"}
STEADY = [index / FPS for index in range(COUNT)]
# Quick at first and then slow, so that no single rate puts the object at the right time.
UNEVEN = [index * 0.04 if index < 20 else 0.8 + (index - 20) * 0.09 for index in range(COUNT)]

# Each holds `scene()` in colour, with the times in STEADY.
COLOUR_VIDEOS = {
    "plain.mp4": encode,
    "12:30 façade %d #1.MKV": encode,
    "turned-90.mp4": lambda path: turned(path, 90),
    "turned-180.mov": lambda path: turned(path, 180),
    "turned-270.mp4": lambda path: turned(path, 270),
    "late-start.ts": lambda path: encode(path, times=[time + 5000 for time in STEADY]),
    "late-start.mkv": lambda path: encode(path, times=[time + 100 for time in STEADY]),
    "no-timestamps.h264": encode,
    "joined.ts": lambda path: joined(path, scene()[:30], scene()[30:]),
    "count-too-low.avi": lambda path: with_wrong_count(path, 5),
    "count-too-high.avi": lambda path: with_wrong_count(path, 5000),
    "reordered.avi": encode,
    "open-groups.mp4": lambda path: encode(path, options={"x264-params": "open-gop=1:b-adapt=0:bframes=3"}),
    "10-bit.mp4": lambda path: encode(path, pixels="yuv420p10le"),
    "hevc.mp4": lambda path: encode(path, None, "libx265", options=HEVC),
    "mjpeg.avi": lambda path: encode(path, None, "mjpeg", "yuvj422p"),
    "mpeg2.mpg": lambda path: encode(path, None, "mpeg2video", options={"bf": "2"}),
    "interlaced.ts": lambda path: encode(path, options={"flags": "+ildct+ilme"}),
    "full-range.mkv": lambda path: encode(path, None, "ffv1", color_range=2),
    "bt709.mp4": lambda path: encode(path, colorspace=1),
    "unknown-matrix.mp4": lambda path: encode(path, options={"x264-params": "colormatrix=YCgCo"}),
    "sound-first.mp4": lambda path: encode(path, sound="aac"),
    "telephone-sound.mov": lambda path: encode(path, sound="pcm_alaw"),
    "recorder.mpg": lambda path: encode(path, sound="mp2"),
    "cover-art.mp4": lambda path: encode(path, cover=True),
}
OTHER_VIDEOS = {
    "grey.mkv": lambda path: encode(path, [frame[..., 1] for frame in scene()], "ffv1", "gray"),
    "grey-12-bit.mkv": lambda path: encode(path, [frame[..., 1] for frame in scene()], "ffv1", "gray12le"),
    "paletted.mov": lambda path: encode(path, None, "png", "pal8"),
    "odd-size.mkv": lambda path: encode(path, scene(127, 95), "ffv1"),
}


def save_images(folder, frames=None, name="{}.png"):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(scene() if frames is None else frames, 1):
        path = folder / name.format(number)
        path.write_bytes(cv2.imencode(path.suffix, frame)[1].tobytes())
    return folder


def with_exif_rotation(frame):
    """A JPEG of the frame on its side, tagged to be turned clockwise."""
    data = cv2.imencode(".jpg", np.rot90(frame).copy())[1].tobytes()
    tiff = b"MM\0*\0\0\0\x08\0\x01" + b"\x01\x12\0\x03\0\0\0\x01\0\x06\0\0" + b"\0\0\0\0"
    return data[:2] + b"\xff\xe1" + (len(tiff) + 8).to_bytes(2) + b"Exif\0\0" + tiff + data[2:]


def sending(body, content_type="application/octet-stream"):
    """A response for the `serve_http` fixture that states no length, like a camera's."""

    def respond(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", content_type)
        handler.end_headers()
        handler.wfile.write(body)

    return respond
