"""Learning how far to trust each feature: online logistic regression on top of the Bayesian counts.

A feature's input grows with how telling Bayes finds it and with its rarity, and gradient descent learns
its weight. A second, small layer learns how far to trust each family's overall Bayesian opinion.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import F32, I64, F32Out
from spamd.model import kernel
from spamd.model.bayes import SMOOTHING, to_probability, word_log_odds
from spamd.model.table import COLUMNS, HAM, SPAM, WEIGHT, Floats
from spamd.model.tokens import FAMILIES, Vector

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
    inputs: Floats  # what each feature's weight is multiplied by
    opinions: Floats
    log_odds: float


def feature_log_odds(rows: Floats, totals: Totals) -> NDArray[np.floating]:
    return word_log_odds(rows[:, HAM], rows[:, SPAM], *_class_sizes(*totals))


def _class_sizes(ham: float, spam: float, ham_features: float, spam_features: float) -> tuple[float, float]:
    """A class whose messages are longer holds every word more often, so its size counts their length."""
    longer = math.sqrt((ham_features + PRIOR_FEATURES) / (spam_features + PRIOR_FEATURES))
    longer *= math.sqrt((spam + 1) / (ham + 1))
    return (ham + 1) * longer, (spam + 1) / longer


def read(vector: Vector, rows: Floats, totals: Totals, trust: Floats) -> Reading:
    inputs, opinions = np.zeros(len(rows), np.float32), np.empty(trust.shape, np.float32)
    score = _read(rows, vector.family_starts, *totals, _IMPORTANCE, FIRST_TRUST, trust, inputs, opinions)
    return Reading(vector, rows, inputs, opinions, score)


@kernel
def _read(
    rows: F32,
    starts: I64,
    ham: float,
    spam: float,
    ham_features: float,
    spam_features: float,
    importance: F32,
    first_trust: F32,
    trust: F32,
    inputs: F32Out,
    opinions: F32Out,
) -> float:
    messages, (ham_size, spam_size) = ham + spam, _class_sizes(ham, spam, ham_features, spam_features)
    rarest, families = np.log(messages + 2) + LEAST_RARITY, len(importance)
    by_weights, by_opinions, squared_norm = 0.0, 0.0, SHORT_MAIL * rarest**2
    for family in range(families):
        size, new, total, signed_squares, weighted, squares = 0, 0, 0.0, 0.0, 0.0, 0.0
        for at in range(starts[family], starts[family + 1]):
            ham_with, spam_with = np.float64(rows[COLUMNS * at + HAM]), np.float64(rows[COLUMNS * at + SPAM])
            seen, strength = ham_with + spam_with, 0.0
            if seen == 0:
                size, new, strength = size + 1, new + 1, LEAST_TELLING * rarest
            elif seen <= _most_seen(messages):
                log_odds = word_log_odds(ham_with, spam_with, ham_size, spam_size, SMOOTHING)
                size, total = size + 1, total + log_odds
                signed_squares += log_odds * abs(log_odds)
                strength = (abs(log_odds) + LEAST_TELLING) * (rarest - np.log(seen + 1))
            inputs[at] = strength
            weighted += strength * rows[COLUMNS * at + WEIGHT]
            squares += strength * strength
        scale = importance[family] / np.sqrt(size + SCALE_PRIOR)
        _multiply(inputs[starts[family] : starts[family + 1]], scale)
        by_weights += weighted * scale
        squared_norm += squares * scale * scale
        for kind, opinion in enumerate((total, signed_squares, float(new))):
            at = kind * families + family
            opinions[at] = opinion / (size + MEAN_PRIOR)
            by_opinions += opinion / (size + MEAN_PRIOR) * np.float64(np.float32(first_trust[at] + trust[at]))
    _multiply(inputs, 1 / np.sqrt(squared_norm))
    return float(by_weights / np.sqrt(squared_norm) + by_opinions)


def _multiply(values: F32Out, factor: float) -> None:
    for at in range(len(values)):
        values[at] *= factor


def _most_seen(messages: float) -> float:
    return EVERYWHERE * messages + EVERYWHERE_SLACK


def shares(reading: Reading, totals: Totals, trust: Floats) -> Floats:
    """What each feature adds to the log-odds of `read`: by its weight, and through its family's opinion."""
    ham_with, spam_with, weights = reading.rows.T
    seen = ham_with + spam_with
    is_counted = seen <= _most_seen(totals.ham + totals.spam)
    log_odds = feature_log_odds(reading.rows, totals) * is_counted
    families = np.arange(len(FAMILIES)).repeat(np.diff(reading.vector.family_starts))
    sizes = np.bincount(families[is_counted], minlength=len(FAMILIES))
    worth = ((trust + FIRST_TRUST) / (sizes + MEAN_PRIOR))[:, families]
    opinions = np.array([log_odds, log_odds * np.abs(log_odds), seen == 0])
    return reading.inputs * weights + (worth * opinions).sum(axis=0)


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
    reading.rows[:, WEIGHT] += reading.inputs * (RATE * error)
    direction = TRUST_RATES * reading.opinions
    # The trust acts on all mail, so no one label may move its own score by more than a point through it.
    trust += direction * (error / (1 + np.vdot(direction, reading.opinions)))
