import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gpu_bgs.evaluation.metrics import LABELS, Counts, average


def test_each_label_counts_as_cdnet_says():
    counts = Counts()
    counts.add(np.uint8([[255] * 5, [0] * 5, [127] * 5]), np.uint8([[0, 50, 85, 170, 255]] * 3))
    assert counts == Counts(tp=1, fp=2, fn=2, tn=4)


def test_the_seven_metrics():
    assert Counts(tp=30, fp=20, fn=10, tn=140).metrics() == pytest.approx(
        {
            "recall": 0.75,
            "specificity": 0.875,
            "fpr": 0.125,
            "fnr": 0.25,
            "pwc": 15,
            "precision": 0.6,
            "f_measure": 2 * 0.6 * 0.75 / (0.6 + 0.75),
        }
    )


def test_finding_nothing_lowers_the_mean_and_having_nothing_to_find_does_not():
    perfect, blind, empty = Counts(tp=5, tn=5), Counts(fn=5, tn=5), Counts(fp=1, tn=9)
    mean = average(counts.metrics() for counts in (perfect, blind, empty))
    assert (mean["f_measure"], mean["precision"], mean["recall"]) == (0.5, 0.5, 0.5)
    assert mean["fpr"] == pytest.approx(0.1 / 3)


@given(
    arrays(np.uint8, (2, 4, 5), elements=st.sampled_from([0, 127, 255])),
    arrays(np.uint8, (2, 4, 5), elements=st.sampled_from(LABELS)),
)
def test_every_scored_pixel_is_counted_once_however_frames_are_split(masks, truths):
    whole, split = Counts(), Counts()
    whole.add(masks, truths)
    for mask, truth in zip(masks, truths, strict=True):
        split.add(mask, truth)
    assert whole == split
    assert whole.tp + whole.fp + whole.fn + whole.tn == np.isin(truths, (0, 50, 255)).sum()
