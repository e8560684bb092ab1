"""How well verdicts agree with labels. Every interval is two-sided, at 95% confidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats
from sklearn.metrics import roc_auc_score

from spamd.evaluation.replay import Judged
from spamd.judging.verdict import Category, Reason

TAIL = 0.025  # the chance that the truth lies beyond one end of an interval


class Estimate(NamedTuple):
    """In percent."""

    value: float
    low: float
    high: float


class Rate(NamedTuple):
    errors: int
    of: int

    @classmethod
    def among(cls, is_error: Sequence[bool]) -> Self:
        return cls(sum(is_error), len(is_error))

    @property
    def percent(self) -> float:
        return 100 * self.errors / self.of if self.of else 0.0

    @property
    def estimate(self) -> Estimate:
        """Clopper and Pearson's exact interval, which holds even with no errors at all."""
        if not self.of:
            return Estimate(0.0, 0.0, 100.0)
        low, high = stats.binomtest(self.errors, self.of).proportion_ci(1 - 2 * TAIL)
        return Estimate(self.percent, 100 * float(low), 100 * float(high))


class Errors(NamedTuple):
    ham_called_spam: Rate
    ham_not_ham: Rate  # called quarantine or spam
    spam_called_ham: Rate


class Cut(NamedTuple):
    threshold: float
    ham_flagged: Rate
    spam_missed: Rate


def errors(judged: Sequence[Judged]) -> Errors:
    ham = [one.verdict.category for one in judged if not one.spam]
    spam = [one.verdict.category for one in judged if one.spam]
    return Errors(
        Rate(ham.count(Category.SPAM), len(ham)),
        Rate(len(ham) - ham.count(Category.HAM), len(ham)),
        Rate(spam.count(Category.HAM), len(spam)),
    )


def cut_at(judged: Sequence[Judged], threshold: float) -> Cut:
    return Cut(
        threshold,
        Rate.among([deciding_score(one) >= threshold for one in judged if not one.spam]),
        Rate.among([deciding_score(one) < threshold for one in judged if one.spam]),
    )


def deciding_score(one: Judged) -> float:
    """A rule, such as that for near-copies, gives its verdict whatever the thresholds are."""
    if one.verdict.reason in (Reason.MODEL, Reason.NEIGHBOURS, Reason.PASSAGE):
        return one.verdict.probability
    return 0.0 if one.verdict.category is Category.HAM else 1.0


def truth_and_scores(judged: Sequence[Judged]) -> tuple[list[bool], list[float]]:
    return [one.spam for one in judged], [one.verdict.probability for one in judged]


def ranking_error(judged: Sequence[Judged]) -> float | None:
    """(1-ROCA)%: the share of ham/spam pairs in the wrong order, ties as halves. None with one class only."""
    estimate = ranking_estimate(*truth_and_scores(judged))
    return estimate.value if estimate else None


def ranking_estimate(truth: ArrayLike, scores: ArrayLike) -> Estimate | None:
    """(1-ROCA)% with DeLong's variance, taken on the logit scale, since the error is close to zero."""
    spam, values = np.asarray(truth, bool), np.asarray(scores, float)
    if spam.all() or not spam.any():
        return None
    error = max(1 - float(roc_auc_score(spam, values)), 0.0)
    ranks = stats.rankdata(values)
    # For each message, the share of the other class that lies below it.
    shares = [(ranks[one] - stats.rankdata(values[one])) / (~one).sum() for one in (spam, ~spam)]
    pairs = min(map(len, shares))
    variance = sum(share.var(ddof=1) / len(share) for share in shares) if pairs > 1 else 0.0
    if not variance:  # a perfect order, say: count only pairs that share no message, which are independent
        return Rate(round(error * pairs), pairs).estimate._replace(value=100 * error)
    reach = stats.norm.isf(TAIL) * math.sqrt(variance) / (error * (1 - error))
    low, high = special.expit(special.logit(error) + np.array([-reach, reach])).tolist()
    return Estimate(100 * error, 100 * low, 100 * high)
