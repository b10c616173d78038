import re

import cv2
import pytest

from gpu_bgs.video.sources import open_source


def test_the_demo_writes_a_video_and_a_picture_and_halves_mog2s_errors(command):
    pytest.importorskip("av")
    status, output, _ = command("demo", "-o", "shown")
    assert status == 0
    theirs, ours = (float(re.search(rf"{name} +\| +([\d.]+)", output)[1]) for name in ("MOG2", "gpu_bgs"))
    assert 1 - ours < (1 - theirs) / 2
    with open_source("shown/demo.mp4") as video:
        frames = list(video)
        assert len(frames) == 280
        assert frames[-1].image.shape[1] == cv2.imread("shown/demo.jpg").shape[1] > 3 * 512
