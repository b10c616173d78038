from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.lib.stride_tricks import sliding_window_view

from gpu_bgs.evaluation.baselines import difference_score, ohta_score, xie_score
from gpu_bgs.evaluation.datasets import Sample
from gpu_bgs.evaluation.roc import Curve, empty_scene


def difference(x, y):
    return np.sum((x - y) ** 2)


def ohta(x, y):
    return np.linalg.svd(np.column_stack([x, y]), compute_uv=False)[-1] ** 2


def xie(x, y):
    steps = [(x[i] - x[j], y[i] - y[j]) for i, j in combinations(range(len(x)), 2)]
    return sum(min(dx**2, dy**2) for dx, dy in steps if dx * dy < 0)


@pytest.mark.parametrize(
    ("fast", "plain"), [(difference_score, difference), (ohta_score, ohta), (xie_score, xie)]
)
@given(shape=array_shapes(min_dims=2, max_dims=2, max_side=5), window=st.sampled_from([3, 5, 7]))
def test_each_baseline_equals_its_formula_on_every_window(fast, plain, shape, window):
    images = np.random.default_rng(shape).uniform(0, 255, (2, *shape)).astype(np.float32)
    xs, ys = (
        sliding_window_view(np.pad(image.astype(float), window // 2, "reflect"), (window, window)).reshape(
            -1, window**2
        )
        for image in images
    )
    expected = np.reshape([plain(x, y) for x, y in zip(xs, ys, strict=True)], shape)
    np.testing.assert_allclose(fast(*images, window=window), expected, rtol=1e-4, atol=0.01)


def test_each_baseline_forgives_only_its_own_kind_of_light():
    background = np.random.default_rng(0).uniform(20, 250, (20, 20)).astype(np.float32)
    dimmed, curved = background / 2, background**2 / 255
    assert (
        ohta_score(background, dimmed, window=5).max() < 0.01 < ohta_score(background, curved, window=5).min()
    )
    assert (
        xie_score(background, curved, window=5).max()
        == 0
        < xie_score(background, 255 - curved, window=5).min()
    )


@given(arrays(np.float32, (2, 12), elements=st.sampled_from([0, 0.25, 1, 3, 1e6, np.inf])))
def test_auc_is_the_chance_that_a_moving_pixel_scores_higher(scores):
    curve = Curve()
    curve.add(scores, np.uint8([[255] * 12, [0] * 11 + [170]]))
    moving, still = scores[0, :, None], scores[1, :11]
    assert curve.auc == pytest.approx(np.mean((moving > still) + 0.5 * (moving == still)))


def test_the_background_leaves_out_objects_shadows_and_later_frames():
    def sample(levels, labels):
        return Sample(0, 0, np.uint8([levels]), np.uint8([labels]))

    samples = [sample([200, 20, 7], [255, 50, 255])] + [sample([100, 60, 9], [0, 0, 255])] * 25
    samples += [sample([10, 10, 10], [0, 0, 255])]
    assert empty_scene(samples).tolist() == [[100, 60, 7]]
