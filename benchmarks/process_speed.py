"""Whole processes: start-up, and each command."""

import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks.detect_speed import MOG2_LOOP, run
from benchmarks.footage import SIZES, there_and_back
from gpu_bgs.video.writer import VideoWriter

FIRST_MASK = """
import sys, numpy, gpu_bgs
subtractor = gpu_bgs.BackgroundSubtractor(backend=sys.argv[1])
for _ in range(2):
    subtractor.apply(numpy.zeros((1080, 1920, 3), "uint8"))
"""


def startup(footage, backend):
    """Seconds from Python's start to its exit. The first mask is that of the second 1080p colour frame."""
    first_mask = [sys.executable, "-c", FIRST_MASK, backend.name]
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.dict(os.environ, GPU_BGS_CACHE=cache, CUPY_CACHE_DIR=cache),
    ):
        yield {"Work": "First mask, cold cache", "Seconds": run(first_mask)[0]}
        programs = {
            "First mask, warm cache": first_mask,
            "`import gpu_bgs`": [sys.executable, "-c", "import gpu_bgs"],
            "`import cv2`": [sys.executable, "-c", "import cv2"],
        }
        for name, program in programs.items():
            yield {"Work": name, "Seconds": min(run(program)[0] for _ in range(3))}


def _write_inputs(footage):
    Path("labelled").mkdir()
    for name, path, length in (("320×240", "labelled/clip.mp4", 300), ("1080p", "1080p.mp4", 150)):
        frames = footage.frames("busy", SIZES[name], colour=True)
        with VideoWriter(Path(path), fps=25) as video:
            for number in range(length):
                video.write(frames[there_and_back(number, len(frames))])
    with VideoWriter(Path("labelled/clip.truth.mkv"), fps=25, lossless=True) as video:
        for _ in range(300):
            video.write(255 * np.tri(240, 320, dtype=np.uint8))  # any labels take as long to score
    cv2.imwrite("1080p.png", frames[0][..., 1])


def commands(footage, backend):
    """Each command at its defaults, with warm caches. `serve` has benchmarks of its own."""
    ours, chosen = [sys.executable, "-m", "gpu_bgs"], ["--backend", backend.name]
    environment = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ, environment):
        _write_inputs(footage)
        programs = {
            "`info`": [*ours, "info"],
            "`detect`, 300 frames at 320×240": [*ours, "detect", "labelled/clip.mp4", *chosen],
            "the same by `VideoCapture` and MOG2": [sys.executable, "-c", MOG2_LOOP, "labelled/clip.mp4"],
            "`detect`, 150 frames at 1080p": [*ours, "detect", "1080p.mp4", *chosen],
            "the same by `VideoCapture` and MOG2 ": [sys.executable, "-c", MOG2_LOOP, "1080p.mp4"],
            "`denoise`, 1080p grey PNG": [*ours, "denoise", "1080p.png", "denoised.png", *chosen],
            "`binarize`, 1080p grey PNG": [*ours, "binarize", "1080p.png", "objects.png", *chosen],
            "`evaluate`, 300 frames at 320×240, with peers": [*ours, "evaluate", "labelled", *chosen],
            "`demo`": [*ours, "demo", *chosen],
            "`validate`": [*ours, "validate"],
        }
        for name, program in programs.items():
            seconds, megabytes = run(program)
            yield {"Command": name, "Seconds": seconds, "Peak MB": megabytes}
