import numpy as np
import pytest

from spamd.model import bayes

# From UCI Spambase: of 1,813 spam and 2,788 ham, the messages that hold each word.
SPAM, HAM = 1813, 2788
HOLDING = {
    "project": (47, 280),
    "meeting": (20, 321),
    "make": (641, 412),
    "money": (681, 54),
    "over": (681, 318),
    "internet": (619, 205),
}


@pytest.mark.parametrize(
    ("text", "probability"), [("project meeting", 0.0241), ("make money over internet", 0.9986)]
)
def test_the_textbook_examples(text, probability):
    spam_with, ham_with = np.array([HOLDING[word] for word in text.split()], float).T
    log_odds = bayes.word_log_odds(ham_with, spam_with, HAM, SPAM, smoothing=0)
    assert round(bayes.to_probability(bayes.join(log_odds)), 4) == probability


def test_spamminess_compares_shares_with_equal_priors():
    log_odds = bayes.word_log_odds(np.array([54.0]), np.array([681.0]), HAM, SPAM, smoothing=0)
    assert bayes.spamminess(log_odds)[0] == pytest.approx((681 / SPAM) / (681 / SPAM + 54 / HAM))


def test_a_rare_word_says_less_than_a_common_one_and_a_new_word_nothing():
    new, rare, common = bayes.spamminess(bayes.word_log_odds(np.zeros(3), np.array([0.0, 1, 100]), HAM, SPAM))
    assert new == 0.5 < rare < common < 1
