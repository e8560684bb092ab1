"""What the signals weigh, and how that joins the opinion of the words.

Each signal starts at its shipped weight. Labels can take that down to nothing, or up by a half, but never
to the other side. So a signal that the site's older labels merely lack cannot become a sign of a class.

A hint is a signal that honest mail has too, in headers, links and markup that the words' model also reads.
As that model learns what is usual at the site, the hints fade, or they would be counted twice.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamd.model.bayes import CAUGHT, SUREST, to_probability
from spamd.model.priors import BIAS, PRIORS

MOST_CREDIT = 3.0  # log-odds that honest words earn against signals that would catch a message alone
VOUCHED, MOST_DOUBT = -4.5, 6.0  # against signals this good, bad words count for this much at most
RATE = 0.05  # of its prior, for a label that the score got wholly wrong
LEAST_CHANGE, MOST_CHANGE = -1.0, 0.5
HINTS_HALVED_AT = 300  # labels of the rarer class

# All that a rule may name: those with a weight, and these.
_RESULTS = ("pass", "fail", "softfail", "neutral", "policy", "none", "permerror", "temperror")
NAMES = {
    *PRIORS,
    *(f"{method}.{result}" for method in ("spf", "dkim", "dmarc") for result in _RESULTS),
    *(f"{name.partition('.')[0]}.temperror" for name in PRIORS),
    *("auth.indirect", "attachment.timeout", "attachment.unread", "gtube.found"),
}

_DECEITS = (".disguised", ".look-alike", ".lies")
HINTS = {
    name for name in PRIORS if name.startswith(("sender.", "link.", "shape.")) and not name.endswith(_DECEITS)
}
_PLACES = {name: place for place, name in enumerate(PRIORS)}
LAYOUT = np.dtype(
    [("changes", np.float64, len(PRIORS)), ("labels", np.int64, 2), ("all_labels", np.int64, 2)]
)


class SignalWeights:
    def __init__(self, memory: NDArray[Any]) -> None:
        self._changes, self._labels = memory["changes"], memory["labels"]
        self._all_labels = memory["all_labels"]  # with those that have no signals

    def of(self, name: str) -> float:
        if name not in PRIORS:
            return 0.0
        fading = (min(self._all_labels.tolist()) / HINTS_HALVED_AT) ** 3 if name in HINTS else 0.0
        return PRIORS[name] * (1 + self._changes.item(_PLACES[name])) / (1 + fading)

    def total(self, names: Iterable[str]) -> float:
        return math.fsum(map(self.of, set(names)))

    def learn(self, names: Iterable[str], log_odds: float, *, spam: bool) -> None:
        """`log_odds` is the score that the message had, signals included."""
        self._all_labels[int(spam)] += 1
        if not (known := PRIORS.keys() & names):
            return
        self._labels[int(spam)] += 1
        error = spam - to_probability(log_odds)
        if spam:  # without ham to show what honest mail has too, every signal would grow
            error *= min(self._labels.item(0) / self._labels.item(1), 1)
        for name in known:
            change = self._changes.item(_PLACES[name]) + RATE * error * math.copysign(1, PRIORS[name])
            self._changes[_PLACES[name]] = min(max(change, LEAST_CHANGE), MOST_CHANGE)


def alone(signals: float) -> float:
    """The log-odds of a message whose words cannot be judged yet."""
    return min(BIAS + signals, SUREST)


def joined(words: float, signals: float) -> float:
    """Their sum, except that a forger can copy honest words, and a friend may quote bad ones.

    Signals that would not catch a message alone can have it held, but only its words can make it spam.
    """
    total = (min(words, MOST_DOUBT) if signals <= VOUCHED else words) + signals
    if alone(signals) < CAUGHT:
        return min(total, max(words, SUREST))
    floor = alone(signals - MOST_CREDIT)
    return max(total, floor) if floor >= CAUGHT else total
