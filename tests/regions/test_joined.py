"""The plans that the detector runs for `denoise=True` and `threshold="local"`."""

import numpy as np

from gpu_bgs import denoise
from gpu_bgs.backends import get_backend, to_host
from gpu_bgs.regions.binarization import local_mask_plan
from gpu_bgs.regions.filtering import denoise_plan
from tests.regions.pictures import f_measure, letters, spoil


def test_one_plan_filters_frame_after_frame_in_place(backend):
    device = get_backend(backend)
    with device.scope():
        frame = device.xp.empty((60, 90, 3), np.uint8)
        plan = denoise_plan(device, frame, frame, (0, 255))
        for sigma, rate in ((10, 0.1), (3, 0)):
            noisy = spoil(np.dstack([letters()[:60, :90]] * 3), sigma, rate)
            frame[...] = device.upload(noisy)
            device.run([plan])
            np.testing.assert_array_equal(to_host(frame), denoise(noisy, white=255, backend=backend))


def test_an_object_is_marked_where_the_background_scores_over_the_global_threshold(backend):
    y, x = np.mgrid[:120, :160]
    score = np.random.default_rng(0).gamma(25, 1 / 25, x.shape).astype(np.float32)
    score *= (5 + x) ** 2 / 3
    truth = (abs(x - 40) < 12) & (abs(y - 60) < 25)
    score[truth] = np.inf
    assert f_measure(score > 4000, truth) < 0.5
    device = get_backend(backend)
    with device.scope():
        mask = device.xp.empty(x.shape, np.uint8)
        device.run([local_mask_plan(device, device.upload(score), device.upload(np.float32([4000])), mask)])
        assert f_measure(to_host(mask), truth) > 0.98
