import numpy as np
import pytest
from scipy.stats import norm

from onevoice.metrics.detection import (
    compute_cllr,
    compute_det_points,
    compute_eer,
    compute_error_rates,
    compute_min_dcf,
)


@pytest.mark.parametrize("seed", range(5))
def test_det_points_and_cost_match_counting_at_every_threshold(seed):
    rng = np.random.default_rng(seed)
    is_target = np.arange(60) < 15
    scores = np.round(rng.normal(is_target * 1.5), 1)  # with ties
    thresholds = [np.inf, *sorted(set(scores), reverse=True)]
    counted = np.array([[np.mean(scores[~is_target] >= at), np.mean(scores[is_target] < at)] for at in thresholds])
    np.testing.assert_allclose(np.transpose(compute_det_points(scores, is_target)), counted, atol=1e-12)
    assert compute_min_dcf(scores, is_target) == pytest.approx((counted @ [0.99, 0.1]).min() / 0.1)


def test_eer_of_two_gaussians_is_their_overlap():
    is_target = np.arange(200_000) < 50_000
    scores = np.random.default_rng(0).normal(is_target * 3.0)
    assert compute_eer(scores, is_target) == pytest.approx(norm.cdf(-1.5), abs=0.002)


@pytest.mark.parametrize(("scores", "expected"), [([2, 2, 1, 1], 0), ([1, 1, 2, 2], 1), ([1, 1, 1, 1], 0.5)])
def test_eer_at_the_extremes(scores, expected):
    assert compute_eer(np.array(scores), np.array([True, True, False, False])) == expected


def test_error_table_omits_rows_without_both_labels():
    scores = np.array([2, 1, 3, 4, 9, 5])
    rows = compute_error_rates(scores, [True, False, True, False, None, True], ["a", "a", "b", "b", "b", "c"])
    assert [row[:4] for row in rows[:3]] == [("a", 1, 1, 0), ("b", 1, 1, 1), ("mean", 2, 2, 0.5)]
    assert [row[:3] for row in rows[3:]] == [("pooled", 3, 2)]
    assert compute_error_rates(scores, [None] * 6, [""] * 6) == []


def test_calibrated_scores_have_their_minimum_cllr_and_cost():
    is_target = np.arange(40_000) < 10_000
    ratios = np.random.default_rng(0).normal(
        np.where(is_target, 2, -2), 2
    )  # a variance of twice the mean is calibrated
    (row,) = compute_error_rates(ratios, is_target, [""] * len(ratios), threshold=np.log(0.8 / 2), target_prior=0.2)
    assert row.min_cllr < row.cllr < row.min_cllr + 0.005
    assert row.min_cost <= row.actual_cost < row.min_cost + 0.01
    (shifted,) = compute_error_rates(ratios + 3, is_target, [""] * len(ratios))
    assert (shifted.min_cllr, shifted.cllr > 1.5 * row.cllr) == (pytest.approx(row.min_cllr), True)
    assert compute_cllr(0 * ratios, is_target) == pytest.approx(1)


def test_interval_reflects_the_differences_between_speakers():
    rng, is_target, speakers = np.random.default_rng(0), np.arange(4000) % 2 == 0, np.arange(4000) // 400
    widths = []
    for spread in (0, 1):
        scores = rng.normal(is_target * (2 + spread * rng.standard_normal(10)[speakers]))
        (row,) = compute_error_rates(scores, is_target, [""] * 4000, list(map(str, speakers)))
        assert row.eer_low < row.eer < row.eer_high
        widths.append(row.eer_high - row.eer_low)
    assert widths[1] > 2 * widths[0]
