"""Chooses k, and thresholds for a budget of false positives.

One replay serves every k: the neighbours are asked when a message is judged, and change nothing that is
learned. Each message is scored by a model that knows only earlier mail, so consecutive stretches of the
replay are the folds of a cross-validation that respects time.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Context
from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.model_selection import TimeSeriesSplit

from spamd import SpamdError
from spamd.config import Settings, Thresholds
from spamd.evaluation import measures
from spamd.evaluation.measures import TAIL, Cut, cut_at, deciding_score
from spamd.evaluation.replay import Judged, scratch_site
from spamd.evaluation.samples import Sample
from spamd.judging.judge import judge
from spamd.judging.verdict import Reason
from spamd.records import SITE, Source

CANDIDATES = (0, 1, 3, 5, 9, 15, 25)
FOLDS = 5  # and one more stretch before them, which only teaches
SPAM_SHARE = 0.1  # of the budget, for ham that is called spam outright
LOWEST, HIGHEST = 0.5, 0.999999999  # thresholds
_DEFAULTS = Thresholds()

ByK = dict[int, Judged]


class Advice(NamedTuple):
    neighbours: int
    ranking_errors: dict[int, float]  # by k, the mean over the folds; empty if they cannot tell
    quarantine: Cut
    spam: Cut
    present: measures.Errors  # on the same mail, with the settings as they are

    @property
    def errors(self) -> measures.Errors:
        return measures.Errors(
            self.spam.ham_flagged, self.quarantine.ham_flagged, self.quarantine.spam_missed
        )


def replay_for_each_k(samples: Iterable[Sample], settings: Settings) -> Iterator[ByK]:
    choices = {
        k: settings.model_copy(update={"model": settings.model.model_copy(update={"neighbours": k})})
        for k in sorted({*CANDIDATES, settings.model.neighbours})
    }
    with scratch_site(choices[max(choices)]) as scratch:
        for sample in samples:
            evidence = sample.evidence
            verdict = scratch.judge(evidence)
            verdicts = dict.fromkeys(choices, verdict)
            if verdict.reason in (Reason.NEIGHBOURS, Reason.PASSAGE):
                verdicts = {k: judge(evidence, [SITE], scratch.site.model, choices[k])[0] for k in choices}
            yield {k: Judged(sample.spam, one) for k, one in verdicts.items()}
            scratch.report(evidence, sample.spam, SITE, Source.TRAIN)


def advise(replayed: Sequence[ByK], budget: float, present_k: int) -> Advice:
    splits = TimeSeriesSplit(FOLDS).split(replayed) if len(replayed) > FOLDS else ()
    folds = [
        [replayed[at] for at in held_out if replayed[at][present_k].verdict.reason is not Reason.NOT_READY]
        for _, held_out in splits
    ]
    k, ranking_errors = choose_k(folds, present_k)
    judged = [one[k] for fold in folds for one in fold]
    if all(one.spam for one in judged):
        raise SpamdError(
            "too little ham to tune on: the model judged none, since it must first learn enough "
            "ham and spam to be ready (model.min_ham, model.min_spam)"
        )
    quarantine = threshold_for(judged, budget, _DEFAULTS.quarantine)
    spam = max(threshold_for(judged, budget * SPAM_SHARE, _DEFAULTS.spam), quarantine)
    present = measures.errors([one[present_k] for fold in folds for one in fold])
    return Advice(k, ranking_errors, cut_at(judged, quarantine), cut_at(judged, spam), present)


def choose_k(folds: Sequence[Sequence[ByK]], present: int) -> tuple[int, dict[int, float]]:
    """The present k stays unless another ranks better by two standard errors; less than that is noise."""
    mixed = [fold for fold in folds if len({one[present].spam for one in fold}) == 2]
    if len(mixed) < 2:
        return present, {}
    errors = {
        k: np.array([measures.ranking_error([one[k] for one in fold]) for fold in mixed]) for k in mixed[0][0]
    }
    means = {k: float(by_fold.mean()) for k, by_fold in errors.items()}
    better = [k for k in errors if means[present] - means[k] > 2 * stats.sem(errors[present] - errors[k])]
    return min(better, key=means.__getitem__, default=present), means


def threshold_for(judged: Sequence[Judged], budget: float, default: float) -> float:
    """The lowest at which the whole interval of the false positives is within the budget.

    With too little ham for that, one above all of it, and never below the default.
    """
    ham = sorted((deciding_score(one) for one in judged if not one.spam), reverse=True)
    # The most errors that a rate as high as the budget would seldom stay within; -1 if not even none.
    allowed = int(stats.binom.ppf(TAIL, len(ham), budget)) - 1
    beyond_help = sum(score >= HIGHEST for score in ham)
    highest_passed = max(ham[max(allowed, beyond_help) :], default=0.0)
    return max(_just_above(highest_passed), LOWEST if allowed >= beyond_help else default)


def ham_needed(budget: float) -> int:
    """How much ham must pass without one error for the interval to end within the budget."""
    return math.ceil(math.log(TAIL) / math.log1p(-budget))


def _just_above(probability: float) -> float:
    """A number that is short to write: its distance from 1 has two digits."""
    distance = Context(prec=2).next_minus(1 - Context().create_decimal(repr(probability)))
    return min(float(1 - distance), HIGHEST)
