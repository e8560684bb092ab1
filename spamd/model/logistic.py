"""Learning how far to trust each feature: online logistic regression on top of the Bayesian counts.

A feature's input grows with how telling Bayes finds it and with its rarity, and gradient descent learns
its weight. A second, small layer learns how far to trust each family's overall Bayesian opinion.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.model.bayes import to_probability, word_log_odds
from spamd.model.tokens import FAMILIES, Vector
from spamd.model.words import MAX_CHARS

Floats = NDArray[np.float32]

COLUMNS = HAM, SPAM, WEIGHT = range(3)  # of a feature's row
RATE = 45.0  # constant, so that the weights never stop following the mail
NEGLIGIBLE_ERROR = 0.02
SUSPECT = 1.75  # log-odds: the further a label lies beyond this on the wrong side, the likelier it is a slip
SHORT_MAIL = 6.0  # added to the squared norm, so that a few words cannot carry a long text's weight
PRIOR_FEATURES = 1000  # credited to each class, so that a young model takes their messages as equally long
LEAST_TELLING = LEAST_RARITY = 0.5  # so that a neutral or a common feature can still earn a weight
EVERYWHERE, EVERYWHERE_SLACK = 0.9, 20  # a feature in this share of all mail, as of a footer, is left out
MEAN_PRIOR, SCALE_PRIOR = 25, 10  # features added to a family's size, so that a small one says little

# A family's opinion is its features' mean log-odds, mean signed square of those, and share of new ones.
OPINIONS = 3
FIRST_TRUST = np.array([[0.1], [0.1], [0.0]], np.float32).repeat(len(FAMILIES), axis=1)
TRUST_RATES = np.array([[0.2], [0.024], [0.6]])

_IMPORTANCE = np.array([family.importance for family in FAMILIES], np.float32)
_SIZES = np.arange(MAX_CHARS, dtype=np.float32)
_MEAN_BY_SIZE: Any = (_SIZES > 0) / (_SIZES + MEAN_PRIOR)
_SCALE_BY_SIZE: Any = (_SIZES > 0) / np.sqrt(_SIZES + SCALE_PRIOR)


class Totals(NamedTuple):
    """What has been counted, in messages and in features."""

    ham: float
    spam: float
    ham_features: float
    spam_features: float


class Reading(NamedTuple):
    """A message as the model now sees it."""

    vector: Vector
    rows: Floats  # one per feature
    family_sizes: NDArray[np.intp]
    strengths: Floats
    family_scales: Floats
    opinions: Floats
    log_odds: float

    def inputs(self) -> Floats:
        return self.strengths * self.family_scales.repeat(self.family_sizes)


def feature_log_odds(ham_with: Floats, spam_with: Floats, totals: Totals) -> NDArray[np.floating]:
    # A class whose messages are longer holds every word more often, so its size counts their length.
    longer = math.sqrt((totals.ham_features + PRIOR_FEATURES) / (totals.spam_features + PRIOR_FEATURES))
    longer *= math.sqrt((totals.spam + 1) / (totals.ham + 1))
    return word_log_odds(ham_with, spam_with, (totals.ham + 1) * longer, (totals.spam + 1) / longer)


def read(vector: Vector, rows: Floats, totals: Totals, trust: Floats) -> Reading:
    ham_with, spam_with, weights = rows.T.copy()
    log_odds = feature_log_odds(ham_with, spam_with, totals)
    seen = ham_with + spam_with
    is_counted = _is_counted(seen, totals)
    log_odds *= is_counted
    telling = np.abs(log_odds)
    rarest = math.log(totals.ham + totals.spam + 2) + LEAST_RARITY
    strengths = (telling + LEAST_TELLING) * (rarest - np.log(seen + 1)) * is_counted

    terms = np.empty((OPINIONS + 3, len(seen) + 1), np.float32)
    terms[:, -1] = 0  # a spare column, for an empty last family
    terms[0, :-1] = log_odds
    np.multiply(log_odds, telling, terms[1, :-1])
    terms[2, :-1] = seen == 0
    np.multiply(strengths, weights, terms[3, :-1])
    np.square(strengths, terms[4, :-1])
    terms[5, :-1] = is_counted
    sums = np.add.reduceat(terms, vector.family_starts[:-1], 1)

    sizes = vector.family_starts[1:] - vector.family_starts[:-1]
    telling_sizes = np.minimum(sums[5].astype(np.intp), sizes)  # an empty family's sum is not its own
    scales = _SCALE_BY_SIZE.take(telling_sizes) * _IMPORTANCE
    scales /= math.sqrt(float(sums[4].dot(scales * scales)) + SHORT_MAIL * rarest**2)
    opinions = sums[:OPINIONS] * _MEAN_BY_SIZE.take(telling_sizes)
    score = float(sums[3].dot(scales)) + float((trust + FIRST_TRUST).ravel().dot(opinions.ravel()))
    return Reading(vector, rows, sizes, strengths, scales, opinions, score)


def shares(reading: Reading, totals: Totals, trust: Floats) -> Floats:
    """What each feature adds to the log-odds of `read`: by its weight, and through its family's opinion."""
    ham_with, spam_with, weights = reading.rows.T
    seen = ham_with + spam_with
    is_counted = _is_counted(seen, totals)
    log_odds = feature_log_odds(ham_with, spam_with, totals) * is_counted
    families = np.arange(len(FAMILIES)).repeat(reading.family_sizes)
    telling_sizes = np.bincount(families[is_counted], minlength=len(FAMILIES))
    worth = ((trust + FIRST_TRUST) * _MEAN_BY_SIZE.take(telling_sizes))[:, families]
    opinions = np.array([log_odds, log_odds * np.abs(log_odds), seen == 0])
    return reading.inputs() * weights + (worth * opinions).sum(axis=0)


def _is_counted(seen: Floats, totals: Totals) -> NDArray[np.bool_]:
    return seen <= EVERYWHERE * (totals.ham + totals.spam) + EVERYWHERE_SLACK


def error(log_odds: float, spam: bool) -> float:
    """How much there is to learn from a label: the label less the probability, with slips discounted."""
    difference = spam - to_probability(log_odds)
    if abs(difference) < NEGLIGIBLE_ERROR:
        return 0.0
    return difference * (SUSPECT / max(SUSPECT, against(log_odds, spam))) ** 2


def against(log_odds: float, spam: bool) -> float:
    """How sure the model is that this label is wrong."""
    return -log_odds if spam else log_odds


def step(reading: Reading, trust: Floats, error: float) -> None:
    """Moves the reading's rows and the trust towards a label."""
    reading.rows[:, WEIGHT] += reading.inputs() * (RATE * error)
    direction = TRUST_RATES * reading.opinions
    # The trust acts on all mail, so no one label may move its own score by more than a point through it.
    trust += direction * (error / (1 + np.vdot(direction, reading.opinions)))
