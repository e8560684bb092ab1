import numpy as np
import pytest
from scipy import stats

from spamd.evaluation.measures import Rate, ranking_estimate


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (Rate(0, 100), (0, 0, 3.622)),
        (Rate(5, 100), (5, 1.643, 11.283)),
        (Rate(10, 10), (100, 69.150, 100)),
        (Rate(0, 0), (0, 0, 100)),
    ],
)
def test_a_rates_interval_is_clopper_and_pearsons(rate, expected):
    assert rate.estimate == pytest.approx(expected, abs=0.001)


def test_the_ranking_error_counts_ties_as_halves():
    assert ranking_estimate([False, False, True, True], [0.1, 0.5, 0.5, 0.9]).value == pytest.approx(12.5)


def test_one_class_has_no_ranking_error():
    assert ranking_estimate([True, True], [0.1, 0.9]) is None


def test_a_perfect_order_of_little_mail_proves_little():
    assert ranking_estimate([False] * 10 + [True] * 50, range(60)) == pytest.approx((0, 0, 30.85), abs=0.01)


@pytest.mark.parametrize("scores", [(0.1, 0.9, 0.9), (0.9, 0.1, 0.1), (0.5, 0.5, 0.5), (0.5, 0.1, 0.9)])
def test_the_least_mail_still_gets_an_interval(scores):
    value, low, high = ranking_estimate([False, True, True], scores)
    assert 0 <= low <= value <= high <= 100


def test_the_ranking_errors_interval_holds_the_truth_about_as_often_as_it_says():
    chance, truth, apart = np.random.default_rng(0), np.arange(900) < 300, 3.3
    true_error = 100 * stats.norm.cdf(-apart / np.sqrt(2))
    estimates = [ranking_estimate(truth, chance.normal(size=900) + apart * truth) for _ in range(200)]
    assert 0.90 <= np.mean([one.low <= true_error <= one.high for one in estimates]) <= 0.99
