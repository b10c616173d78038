"""The paper's change test, against a float64 solution of its model and cases worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as st_numpy

from gpu_bgs import InputError, change_score, fit_disturbance
from tests.core.scenes import FRAMES

RANDOM = np.random.default_rng(0)
TEXTURE = RANDOM.integers(20, 200, (24, 40), np.uint8)


def solve(background, frame, window, phi=0.1):
    """Alpha and beta minimise |y - alpha x - beta|² + phi beta². Nothing here is shared with the package."""
    reach, (height, width) = window // 2, background.shape

    def around(image):
        padded = np.pad(np.maximum(image.astype(float), 2), reach, mode="reflect")
        shifts = np.ndindex(window, window)
        return np.stack([padded[dy : dy + height, dx : dx + width] for dy, dx in shifts], axis=-1)

    x, y = around(background), around(frame)
    design = np.stack([x, np.ones_like(x)], axis=-1)
    solution = np.linalg.solve(design.mT @ design + np.diag([0, phi]), design.mT @ y[..., None])
    alpha, beta = solution[..., 0, :], solution[..., 1, :]
    with np.errstate(all="ignore"):
        exponents = np.where((y - beta) / alpha > 0, np.log((y - beta) / alpha) / np.log(x), -np.inf)
        gamma = np.median(exponents, axis=-1, keepdims=True)
        score = np.square(y - alpha * x**gamma - beta).sum(-1, keepdims=True) + phi * beta**2
    score[(alpha <= 0) | (gamma < 0)] = np.inf
    return alpha[..., 0], beta[..., 0], gamma[..., 0], score[..., 0]


def agreement(score, expected):
    assert score.dtype == np.float32 and score.shape == expected.shape and not np.isnan(score).any()
    with np.errstate(invalid="ignore"):
        error = np.abs(score - expected)
    return np.mean(
        (score == expected) | (np.isfinite(expected) & (error <= np.maximum(0.01 * expected, 0.5)))
    )


def hard_pair():
    """A person and a change of light, with flat bright, white and black patches."""
    pair = [frame[..., 1].copy() for frame in (FRAMES[0], FRAMES[-1])]
    for image in pair:
        image[:20, :20], image[:20, 20:40] = 255, 0
        image[20:40, :20], image[20:40, 20:40] = (RANDOM.integers(low, low + 2, (20, 20)) for low in (250, 2))
    return pair


@pytest.mark.parametrize("window", [3, 5, 7])
@pytest.mark.parametrize("phi", [0.1, 10])
def test_scores_agree_with_float64(backend, window, phi):
    pair = hard_pair()
    assert agreement(change_score(*pair, window, phi, backend=backend), solve(*pair, window, phi)[3]) >= 0.997


def test_each_channel_is_fitted_alone_and_the_worst_one_scores(backend):
    fit = fit_disturbance(FRAMES[0], FRAMES[-1], 5, backend=backend)
    channels = [solve(FRAMES[0][..., channel], FRAMES[-1][..., channel], 5) for channel in range(3)]
    *maps, scores = (np.stack(values, axis=-1) for values in zip(*channels, strict=True))
    for found, expected, tolerance in zip(fit[:3], maps, (1e-3, 0.05, 1e-3), strict=True):
        assert found.shape == expected.shape and found.dtype == np.float32
        assert np.isclose(found, expected, rtol=1e-3, atol=tolerance)[np.isfinite(scores)].mean() > 0.997
    assert agreement(fit.score, scores.max(axis=-1)) >= 0.997


@pytest.mark.parametrize("window", [3, 7])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (3, 4), (16, 128), (17, 129), (35, 259)])
def test_any_size_is_mirrored_at_its_borders(backend, window, shape):
    background = np.random.default_rng(shape).integers(30, 220, shape, np.uint8)
    frame = background // 2 + np.random.default_rng(1).integers(0, 20, shape, np.uint8)
    score = change_score(background, frame, window, backend=backend)
    assert agreement(score, solve(background, frame, window)[3]) >= 0.999


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image * np.uint16(257),
        lambda image: (image * np.uint16(257)).astype(">u2"),
        lambda image: image / 255,
        lambda image: image[..., None],
        lambda image: np.dstack([image] * 3),
        lambda image: np.dstack([image] * 3 + [RANDOM.integers(0, 255, image.shape, np.uint8)]),
        np.asfortranarray,
    ],
    ids=["uint16", "big-endian", "float", "one channel", "three", "alpha", "columns first"],
)
def test_the_same_picture_scores_the_same_in_any_form(backend, convert):
    background, frame = hard_pair()
    expected = solve(background, frame, 3)[3]
    assert agreement(change_score(convert(background), convert(frame), 3, backend=backend), expected) >= 0.997


def test_the_two_images_may_differ_in_type(backend):
    background, frame = hard_pair()
    score = change_score(background / 255, frame, 3, backend=backend)
    assert agreement(score, solve(background, frame, 3)[3]) >= 0.997


def test_a_gain_is_explained_exactly(backend):
    fit = fit_disturbance(2 * (TEXTURE // 2), TEXTURE // 2, 3, backend=backend)
    for found, expected in zip(fit, (0.5, 0, 1, 0), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3)


def test_an_offset_costs_only_its_prior(backend):
    """As phi goes to 0, beta is the offset and the score is phi beta²."""
    fit = fit_disturbance(TEXTURE, TEXTURE + 30, 3, phi=1e-4, backend=backend)
    np.testing.assert_allclose(fit.beta, 30, atol=0.1)
    np.testing.assert_allclose(fit.score, 1e-4 * 30**2, atol=0.005)


@pytest.mark.parametrize("levels", [(255, 255), (254, 250), (0, 0), (0, 255), (255, 0), (100, 50)])
def test_flat_windows_are_a_pure_gain(backend, levels):
    """The prior sets beta to 0, so alpha is y / x, with both raised to at least 2."""
    fit = fit_disturbance(*(np.full((9, 9), level, np.uint8) for level in levels), 3, backend=backend)
    np.testing.assert_allclose(fit.alpha, max(levels[1], 2) / max(levels[0], 2), rtol=1e-4)
    np.testing.assert_allclose(fit.gamma, 1, atol=1e-4)
    assert fit.score.max() < 0.01


def test_a_negative_of_the_scene_fails_the_sign_rule(backend):
    assert np.isposinf(change_score(TEXTURE, 255 - TEXTURE, backend=backend)).all()


@given(st_numpy.arrays(np.uint8, st.tuples(st.just(2), st.integers(1, 12), st.integers(1, 12))))
def test_scores_are_never_nan_or_negative(backend, pair):
    assert (change_score(*pair, 3, backend=backend) >= 0).all()
    assert change_score(pair[0], pair[0], 3, backend=backend).max() < 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TEXTURE, TEXTURE.T), r"\(24, 40\).*\(40, 24\)"),
        ((TEXTURE, np.dstack([TEXTURE] * 3)), "shape"),
        ((None, TEXTURE), "background.*None"),
        ((TEXTURE, TEXTURE, 4), "window must be 3, 5 or 7, got 4"),
        ((TEXTURE, TEXTURE, 3, 0), "phi must be a number above 0"),
        ((TEXTURE, TEXTURE * np.nan), "NaN"),
        ((TEXTURE * 1.0, TEXTURE * 1.0), "white"),
        ((TEXTURE * np.uint16(9), TEXTURE * np.uint16(9)), "white"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        change_score(*arguments, backend="numpy")
