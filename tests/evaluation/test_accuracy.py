"""The ceilings that docs/accuracy.md promises, on the public corpora."""

import statistics

import pytest

from bench import accuracy
from bench.accuracy import BEST_PEER
from spamd.config import Settings
from spamd.evaluation.replay import replay

pytestmark = pytest.mark.corpora


def test_ranking_errors_are_at_most_half_the_best_peers_and_a_quarter_on_average():
    ratios = [
        accuracy.ranking_error(accuracy.replayed(name, "full")) / peer for name, peer in BEST_PEER.items()
    ]
    assert max(ratios) <= 0.5
    assert statistics.geometric_mean(ratios) <= 0.25


@pytest.mark.parametrize(("feedback", "missed"), [("full", 7), ("reports", 14), ("spam-only", 14)])
def test_error_rates_at_the_default_thresholds(feedback, missed):
    ham_called_spam, ham_not_ham, spam_called_ham = accuracy.mean_error_rates(feedback)
    assert ham_called_spam <= (0.1 if feedback == "full" else 0.4)
    assert ham_not_ham <= 0.4
    assert spam_called_ham <= missed


@pytest.mark.parametrize("name", BEST_PEER)
def test_spam_reports_alone_make_a_working_filter_from_nothing(name):
    judged = list(replay(accuracy.load(name), Settings(), "spam-only", warm_up=0))
    _, ham_not_ham, spam_called_ham = accuracy.error_rates(judged)
    assert ham_not_ham <= 1
    assert spam_called_ham <= 20


@pytest.mark.parametrize(("trained", "spam"), [(False, True), (True, True), (True, False)])
def test_mark_once(trained, spam):
    followed, near_copies, others = accuracy.mark_once("spamassassin", trained=trained, spam=spam)
    assert followed >= 98
    assert others + (near_copies if spam else 0) <= 0.1


def test_personal_learning_beats_one_shared_model():
    assert accuracy.users_ranking_error(personal=True) < accuracy.users_ranking_error(personal=False)


def test_one_user_cannot_spoil_the_others_filter_and_can_be_forgotten():
    before, after, restored = accuracy.poisoning()
    assert after - before <= 0.2
    assert restored
