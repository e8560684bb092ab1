"""From a probability to a class and its points, and what a rule then makes of them."""

import math
from typing import NamedTuple

from spamd.judging.verdict import HAM_ENDS_AT, Category, Match, Reason, Verdict
from spamd.model.bayes import to_log_odds, to_probability
from spamd.model.signals import alone

GTUBE_POINTS = 1000.0
SURELY_HAM = 10  # times less likely than quarantine


class Scale(NamedTuple):
    """One mailbox's thresholds, and whether the model's words count yet."""

    quarantine: float
    spam: float
    is_ready: bool

    def scored(self, probability: float, reason: Reason) -> Verdict:
        if reason is Reason.SIGNALS and not self.is_ready:  # words that do not count must not make it spam
            verdict = self._verdict(min(probability, self.spam), reason, Category.QUARANTINE)
            return verdict._replace(probability=probability)
        return self._verdict(probability, reason, Category.HAM if reason is Reason.NOT_READY else None)

    def with_points(self, scored: Verdict, points: float, weight: float) -> Verdict:
        """`weight` is that of the signals, which are all the score of a model that is not ready."""
        log_odds = _finite_log_odds(scored.probability) if self.is_ready else alone(weight)
        moved = self._verdict(to_probability(log_odds + points), scored.reason)
        if moved.category is scored.category:
            return moved
        return (
            scored if points < 0 and moved.category is Category.SPAM else moved._replace(reason=Reason.RULE)
        )

    def overruled(self, scored: Verdict, match: Match) -> Verdict:
        probability = scored.probability
        if match.reason is Reason.GTUBE:
            return Verdict(Category.SPAM, 1.0, match.reason, GTUBE_POINTS)
        if match.reason is Reason.PROGRAM and scored.category is Category.SPAM:
            return scored._replace(reason=match.reason)
        if match.reason is Reason.PROGRAM or match.category is Category.QUARANTINE:
            probability = probability if self.quarantine <= probability < self.spam else self.quarantine
            return self._verdict(probability, match.reason, Category.QUARANTINE)
        if match.spam:
            return self._verdict(max(probability, self.spam), match.reason)
        return self._verdict(min(probability, self.quarantine / SURELY_HAM), match.reason)

    def is_surely_spam(self, probability: float) -> bool:
        return self.is_ready and probability >= self.spam

    def is_surely_ham(self, probability: float) -> bool:
        return self.is_ready and probability <= self.quarantine / SURELY_HAM

    def _verdict(self, probability: float, reason: Reason, category: Category | None = None) -> Verdict:
        """Points are log-odds, shifted so that ham ends at 5.0. Exim goes by them, so they fit the class."""
        if category is None:
            flagged = Category.SPAM if probability >= self.spam else Category.QUARANTINE
            category = Category.HAM if probability < self.quarantine else flagged
        points = _finite_log_odds(probability) - to_log_odds(self.quarantine) + HAM_ENDS_AT
        points = math.floor(points * 10) / 10
        points = min(points, HAM_ENDS_AT - 0.1) if category is Category.HAM else max(points, HAM_ENDS_AT)
        return Verdict(category, probability, reason, points)


def _finite_log_odds(probability: float) -> float:
    return to_log_odds(min(max(probability, 1e-16), 1 - 1e-16))
