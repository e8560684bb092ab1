"""Holds spamd to the figures of docs/measurements.md, on the public corpora."""

import statistics

import pytest

from spamd.config import Settings
from spamd.evaluation.replay import replay
from tests.evaluation import experiments

pytestmark = pytest.mark.corpora

SLACK = 1.15  # so that errors which rise by a fifth fail
RANKING_ERRORS = {
    "spamassassin": 0.0637,
    "enron1": 0.0574,
    "enron3": 0.0132,
    "enron5": 0.0087,
    "erofs": 0.0031,
}
ERROR_RATES = {  # ham called spam, ham not called ham, spam called ham; means over the first four
    "full": (0.0136, 0.075, 3.53),
    "reports": (0.031, 0.187, 5.61),
    "spam-only": (0.052, 0.187, 5.86),
}
FROM_NOTHING = (0.052, 0.281, 7.47)


def assert_within(rates, expected):
    assert all(rate <= SLACK * figure for rate, figure in zip(rates, expected, strict=True)), rates


@pytest.mark.parametrize("name", RANKING_ERRORS)
def test_ranking_errors(name):
    assert experiments.ranking_error(experiments.replayed(name, "full")) <= SLACK * RANKING_ERRORS[name]


@pytest.mark.parametrize("feedback", ERROR_RATES)
def test_error_rates_at_the_default_thresholds(feedback):
    assert_within(experiments.mean_error_rates(feedback), ERROR_RATES[feedback])


def test_spam_reports_alone_make_a_working_filter_from_nothing():
    runs = (
        replay(experiments.load(name), Settings(), "spam-only", warm_up=0) for name in experiments.BEST_PEER
    )
    rates = [experiments.error_rates(list(run)) for run in runs]
    assert_within([*map(statistics.mean, zip(*rates, strict=True))], FROM_NOTHING)
    assert max(ham_not_ham for _, ham_not_ham, _ in rates) <= 1


@pytest.mark.parametrize(("trained", "spam"), [(False, True), (True, True), (True, False)])
def test_mark_once(trained, spam):
    followed, near_copies, others = experiments.mark_once("spamassassin", trained=trained, spam=spam)
    assert followed >= 98
    assert others + (near_copies if spam else 0) <= 0.1


def test_reports_of_long_honest_mail_do_not_teach_the_site_its_passages():
    *_, others = experiments.mark_once("enron5", trained=True, spam=True)
    assert others <= 0.1


def test_personal_learning_beats_one_shared_model():
    assert experiments.users_ranking_error(personal=True) < experiments.users_ranking_error(personal=False)


def test_one_user_cannot_spoil_the_others_filter_and_can_be_forgotten():
    before, after, restored = experiments.poisoning()
    assert after - before <= 0.2
    assert restored
