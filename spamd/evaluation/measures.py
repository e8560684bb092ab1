"""How well verdicts agree with labels."""

from collections.abc import Sequence
from typing import NamedTuple

from sklearn.metrics import roc_auc_score

from spamd.evaluation.replay import Judged
from spamd.filtering.verdict import Category


class Rate(NamedTuple):
    errors: int
    of: int

    @property
    def percent(self) -> float:
        return 100 * self.errors / self.of if self.of else 0.0


class Errors(NamedTuple):
    ham_called_spam: Rate
    ham_not_ham: Rate  # called quarantine or spam
    spam_called_ham: Rate


def ranking_error(judged: Sequence[Judged]) -> float | None:
    """(1-ROCA)%: the share of ham/spam pairs in the wrong order, ties as halves. None with one class only."""
    truth = [one.spam for one in judged]
    if len(set(truth)) < 2:
        return None
    return 100 * (1 - float(roc_auc_score(truth, [one.verdict.probability for one in judged])))


def errors(judged: Sequence[Judged]) -> Errors:
    ham = [one.verdict.category for one in judged if not one.spam]
    spam = [one.verdict.category for one in judged if one.spam]
    return Errors(
        Rate(ham.count(Category.SPAM), len(ham)),
        Rate(len(ham) - ham.count(Category.HAM), len(ham)),
        Rate(spam.count(Category.HAM), len(spam)),
    )
