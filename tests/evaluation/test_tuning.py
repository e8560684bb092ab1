import random

import numpy as np
import pytest

from spamd import SpamdError
from spamd.config import Settings
from spamd.evaluation import tuning
from spamd.evaluation.measures import Rate, cut_at
from spamd.evaluation.replay import Judged, Mail, replay
from spamd.evaluation.samples import read_sample
from spamd.judging.verdict import Category, Reason, Verdict
from tests.support import HAM_WORDS, SPAM_WORDS, mail, nowhere


def judged(probability, spam=False, reason=Reason.MODEL, category=Category.HAM):
    return Judged(spam, Verdict(category, probability, reason, 0.0))


def evenly_scored_ham(count):
    return [judged(number / count) for number in range(count)]


def test_the_threshold_spends_as_much_of_the_budget_as_the_interval_allows():
    ham = evenly_scored_ham(1000)
    flagged = cut_at(ham, tuning.threshold_for(ham, 0.05, 0.9)).ham_flagged
    assert flagged.estimate.high <= 5 < Rate(flagged.errors + 1, 1000).estimate.high


def test_thresholds_keep_their_budget_on_mail_of_the_same_kind():
    chance = np.random.default_rng(0)
    true_rates = [
        1 - tuning.threshold_for(list(map(judged, chance.random(500).tolist())), 0.02, 0.9)
        for _ in range(200)
    ]
    assert np.mean(np.array(true_rates) <= 0.02) >= 0.95


@pytest.mark.parametrize(
    ("highest", "expected"), [(0.2, 0.9), (0.9734, 0.974), (0.974, 0.975), (0.99991234, 0.999913)]
)
def test_too_little_ham_puts_the_threshold_above_all_of_it_and_never_lowers_it(highest, expected):
    assert tuning.threshold_for([judged(0.1), judged(highest)], 0.001, 0.9) == expected


def test_what_the_model_takes_for_ham_is_never_flagged():
    assert tuning.threshold_for([judged(0.01)] * 1000, 0.01, 0.9) == 0.5


def test_a_near_copy_counts_as_an_error_at_any_threshold():
    ham = [judged(0.1), judged(0.99, reason=Reason.NEAR_COPY, category=Category.SPAM)]
    assert tuning.threshold_for(ham, 0.001, 0.9) == 0.9
    assert cut_at(ham, 0.9999).ham_flagged == Rate(1, 2)


@pytest.mark.parametrize("budget", [0.001, 0.01, 0.2])
def test_the_ham_needed_is_the_least_that_can_show_the_budget(budget):
    needed = tuning.ham_needed(budget)
    assert Rate(0, needed).estimate.high <= 100 * budget < Rate(0, needed - 1).estimate.high


@pytest.mark.parametrize(("folds_won", "expected"), [(5, 9), (1, 5), (0, 5)])
def test_k_changes_only_for_one_that_wins_steadily(folds_won, expected):
    def fold(is_won):
        ham = {5: judged(0.6 if is_won else 0.1), 9: judged(0.1)}
        return [ham, dict.fromkeys(ham, judged(0.5, spam=True))]

    assert tuning.choose_k([fold(number < folds_won) for number in range(5)], 5)[0] == expected


def test_mail_that_came_before_the_model_was_ready_is_no_evidence():
    with pytest.raises(SpamdError, match="too little ham"):
        tuning.advise([{5: judged(0.1, reason=Reason.NOT_READY)}] * 5000, 0.01, 5)


def test_one_replay_gives_what_a_replay_for_each_k_would():
    chance, settings, samples = random.Random(0), Settings(model={"min_ham": 5, "min_spam": 5}), []
    for number in range(60):
        raw = mail(" ".join(chance.choices(HAM_WORDS + SPAM_WORDS, k=30)))
        samples.append(read_sample(raw, number % 2 == 0, "", nowhere()))
    together = list(tuning.replay_for_each_k(samples, settings))
    assert any(by_k[0] != by_k[3] for by_k in together)
    for k in (0, 3):
        alone = Settings(model={"min_ham": 5, "min_spam": 5, "neighbours": k})
        expected = replay([Mail(one.spam, one.evidence) for one in samples], alone)
        assert [by_k[k] for by_k in together[20:]] == list(expected)[20:]  # once the model is ready
