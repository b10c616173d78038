"""The GPU baseline is a fair one only if it is MOG2."""

import pytest

from benchmarks import mog2
from gpu_bgs.backends import get_backend
from gpu_bgs.evaluation.synthetic import Conditions, Scene, Walker, switch
from tests.kernels import nvrtc

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("channels", [1, 3])
def test_the_mog2_kernel_gives_opencvs_masks(channels):
    walker = Walker([(1, -0.1, 0.9), (5, 0.5, 0.9), (12, 0.5, 0.9), (16, 1.1, 0.9)])
    scene = Scene([walker], switch(Conditions(noise=4), (14, Conditions(gain=0.7))), size=(160, 120))
    frames = [shot.frame if channels == 3 else shot.frame[..., 1].copy() for shot in scene.film(20)]
    equal, overlap = mog2.agreement(get_backend("cpu"), frames)
    assert equal > 0.998 and overlap > 0.97
    assert nvrtc.build(mog2.kernel(channels)).resources["mog2"].stack_bytes == 0  # its modes are in registers
