"""Long videos as a camera encodes them, made in seconds: a few groups of pictures, repeated."""

import itertools
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from gpu_bgs.evaluation.synthetic import Scene, Walker

FPS, GROUP = 15, 30
"""Frames a second, and from one key frame to the next."""


def mostly_quiet(path: Path, seconds: int, size=(1920, 1080), kbits=3000) -> Path:
    """H.264 of a room that somebody crosses in 3 s, once a minute, from 20.5 s on."""
    width, height = size
    random = np.random.default_rng(0)
    noise = random.integers(0, 4, (2 * height, width, 3), np.uint8)
    pieces = path.with_stem(f"{path.stem}-pieces")
    with av.open(pieces, "w") as container:
        options = {"preset": "veryfast", "bf": "0", "g": str(GROUP), "sc_threshold": "0"}
        options |= {"b": f"{kbits}k", "maxrate": f"{kbits}k", "bufsize": f"{2 * kbits}k"}
        stream = container.add_stream("libx264", FPS, options, width=width, height=height)
        for shot in Scene([Walker([(4.5, -0.1, 0.9), (7.5, 1.1, 0.9)])], size=(640, 360)).film(8, fps=FPS):
            image = cv2.add(cv2.resize(shot.frame, size), noise[random.integers(height) :][:height])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())

    minute = [0, 1] * 5 + [2, 3] + [0, 1] * 9  # Groups 2 and 3 hold the walk.
    with av.open(pieces) as source, av.open(path, "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        frames = [bytes(packet) for packet in source.demux() if packet.size]
        order = (GROUP * group + index for group in itertools.cycle(minute) for index in range(GROUP))
        for number, index in enumerate(itertools.islice(order, seconds * FPS)):
            packet = av.Packet(frames[index])
            packet.stream, packet.is_keyframe = stream, index % GROUP == 0
            packet.time_base, packet.pts, packet.dts, packet.duration = Fraction(1, FPS), number, number, 1
            container.mux(packet)
    pieces.unlink()
    return path
