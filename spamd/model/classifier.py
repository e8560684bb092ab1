"""The site's model: Bayesian counts, learned weights and neighbours, and the score that joins them.

All its state is one block of memory, which the caller may map from a file and share. Zeros are an
empty model, and the same labels in the same order always give the same model.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.model import bayes, examples, logistic, neighbours, signals, table
from spamd.model.examples import Examples, Ring
from spamd.model.logistic import Reading, Totals
from spamd.model.table import COLUMNS, HAM, SPAM, Floats, rows_of
from spamd.model.tokens import FAMILIES, FEATURES, Vector

UNSURE_FROM, UNSURE_TO = -2.5, 7.0  # in log-odds: where the neighbours are asked
NEIGHBOURS_SAY = 2.0  # the log-odds that a unanimous vote adds
SHORTLIST = 12
LOPSIDED = 5  # labels of one class in a row
FLOOD = 10  # spam labels in a row, unless more ham came in a row before them
LEAST_COUNT = 0.25  # of a label in a flood
HAM_MARGIN = 3.0  # by which rehearsed ham must be right, since the weights know it better than new mail
MAX_LOG_ODDS = 36.0  # beyond this a probability rounds to 1

LAYOUT = np.dtype(
    [
        ("table", np.float32, (FEATURES, COLUMNS)),
        ("totals", np.float64, len(Totals._fields)),
        ("trust", np.float32, (logistic.OPINIONS, len(FAMILIES))),  # beyond FIRST_TRUST
        ("streak", np.int64),  # labels of one class in a row; negative for ham
        ("ham_streak", np.int64),  # the length of the last run of ham
        ("examples", examples.LAYOUT),
        ("signals", signals.LAYOUT),
    ],
    align=True,
)


class Neighbour(NamedTuple):
    similarity: float
    spam: bool
    label: int


class Classifier:
    def __init__(self, memory: NDArray[Any] | None = None) -> None:
        self._memory = np.zeros((), LAYOUT) if memory is None else memory
        self._table, self._totals, self._trust = (self._memory[name] for name in ("table", "totals", "trust"))
        self.examples = Examples(self._memory["examples"])
        self.signals = signals.SignalWeights(self._memory["signals"])

    @property
    def totals(self) -> Totals:
        return Totals(*self._totals.tolist())

    def read(self, vector: Vector) -> Reading:
        return logistic.read(vector, rows_of(self._table, vector.ids), self.totals, self._trust)

    def shares(self, reading: Reading) -> Floats:
        return logistic.shares(reading, self.totals, self._trust)

    def score(self, log_odds: float, nearest: list[Neighbour]) -> float:
        """Joins a reading's log-odds with the vote of its neighbours, which fades out at the band's ends."""
        if nearest:
            depth = min(1, (log_odds - UNSURE_FROM) / 1.5, (UNSURE_TO - log_odds) / 1.5)
            log_odds += NEIGHBOURS_SAY * depth * neighbours.vote([near[:2] for near in nearest])
        messages = self._totals.item(HAM) + self._totals.item(SPAM)
        return _bounded(log_odds * (messages + 1) / (messages + 6))  # a young model is less sure

    def word_log_odds(self, words: NDArray[np.uint32]) -> bayes.Floats:
        rows, totals = rows_of(self._table, words), self.totals
        return bayes.word_log_odds(rows[:, HAM], rows[:, SPAM], max(totals.ham, 1), max(totals.spam, 1))

    def word_counts(self, words: NDArray[np.uint32]) -> Floats:
        """How many ham and how many spam messages held each word."""
        return rows_of(self._table, words)[:, : SPAM + 1]

    def feature_log_odds(self, ids: NDArray[np.uint32]) -> bayes.Floats:
        """As a reading takes them."""
        return logistic.feature_log_odds(rows_of(self._table, ids), self.totals)

    def rarity(self, ids: NDArray[np.uint32]) -> Floats:
        rows = rows_of(self._table, ids)
        return np.log(float(self._totals[HAM] + self._totals[SPAM] + 2) / (rows[:, HAM] + rows[:, SPAM] + 1))

    def particularity(self, ids: NDArray[np.uint32]) -> Floats:
        """From 1 for a feature that no ham has, down to 0 for one that all of it has."""
        ham = self._totals.item(HAM) + 10  # or among the first few, one would make a text common
        return np.square(np.log(ham / (rows_of(self._table, ids)[:, HAM] + 1)) / math.log(ham))

    def textbook_log_odds(self, vector: Vector) -> float:
        return bayes.join(self.word_log_odds(vector.words))

    def nearest(self, vector: Vector, k: int) -> list[Neighbour]:
        """By the cosine of their words, each weighted by its rarity."""
        slots = self.examples.shortlist(vector, max(SHORTLIST, k)) if len(vector.words) else []
        if not slots:
            return []
        similarities = neighbours.cosines(vector.words, [*map(self.examples.words, slots)], self.rarity)
        about = self.examples.about.take(slots)
        found = map(Neighbour, similarities, about["spam"].tolist(), about["label"].tolist())
        return sorted(found, reverse=True)[:k]

    def learn(self, reading: Reading, *, spam: bool, label: int = 0, weight: float = 1.0) -> None:
        """`reading` must be the model's newest: learning makes every earlier one stale."""
        self._step(reading, spam, weight * (pace := self.pace(spam)))
        weight *= max(pace, LEAST_COUNT)
        reading.rows[:, int(spam)] += weight
        self._store(reading)
        self._totals[int(spam)] += weight
        self._totals[2 + spam] += weight * len(reading.rows)
        self.examples.add(Ring(spam), reading.vector, spam=spam, label=label, owner=0, weight=weight)

        direction, streak = (1 if spam else -1), int(self._memory["streak"])
        self._memory["streak"] = streak = streak + direction if streak * direction > 0 else direction
        if not spam:
            self._memory["ham_streak"] = -streak
        if abs(streak) >= LOPSIDED:
            self._rehearse(not spam)

    def pace(self, spam: bool) -> float:
        """How far the next label may move weights, from 1 down. With no ham to check it, spam spreads."""
        streak, allowed = int(self._memory["streak"]), max(int(self._memory["ham_streak"]), FLOOD)
        is_flood = spam and streak > allowed and self._totals.item(HAM) > FLOOD
        return allowed / streak if is_flood else 1.0

    def unlearn(self, label: int) -> None:
        """Takes back a recent label's counts and its example. Its step stays in the weights."""
        for slot in self.examples.slots_of(label):
            _, _, weight, _, spam = self.examples.about[slot].tolist()
            ids = self.examples.vector(slot).ids
            self._table[ids, int(spam)] -= weight
            self._totals[int(spam)] -= weight
            self._totals[2 + spam] -= weight * len(ids)
            self.examples.remove(slot)

    def is_sound(self) -> bool:
        """Whether the numbers could be a model's, and add up. Damage to the file shows here."""
        if not (np.isfinite(self._totals).all() and np.isfinite(self._trust).all()):
            return False
        with np.errstate(all="ignore"):
            lanes = self._table.reshape(-1, 1024 * COLUMNS).sum(axis=0, dtype=np.float64)
            sums = lanes.reshape(-1, COLUMNS).sum(axis=0)
        return bool(np.isfinite(sums).all() and np.allclose(sums[:2], self._totals[2:], rtol=1e-9, atol=0.1))

    def _rehearse(self, spam: bool) -> None:
        """Learns a stored example again. Without this, a run of one class (a folder of spam, or users
        who report only spam) would teach the weights that everything is of that class."""
        slots = self.examples.slots(Ring(spam))
        if not slots:
            return
        slot = slots[int(self.examples.added.sum()) * 2654435761 % len(slots)]
        vector, weight = self.examples.vector(slot), float(self.examples.about["weight"][slot])
        if not weight:  # it was taken back
            return
        rows = self._table.take(vector.ids, axis=0)  # which refuses a damaged example
        rows[:, int(spam)] -= weight  # judged as new mail is, without its own counts
        reading = logistic.read(vector, rows, self.totals, self._trust)
        margin = 0.0 if spam else HAM_MARGIN
        if self._step(reading._replace(log_odds=reading.log_odds + margin), spam, weight):
            rows[:, int(spam)] += weight
            self._store(reading)

    def _step(self, reading: Reading, spam: bool, weight: float) -> bool:
        error = logistic.error(reading.log_odds, spam)
        if error:
            logistic.step(reading, self._trust, error * weight)
        return bool(error)

    def _store(self, reading: Reading) -> None:
        table.store(self._table, reading.vector.ids, reading.rows)


def is_unsure(log_odds: float) -> bool:
    return UNSURE_FROM < log_odds < UNSURE_TO


def _bounded(log_odds: float) -> float:
    """Keeps the order of extreme scores, which naive Bayes gives freely, and leaves the rest as they are."""
    excess, room = abs(log_odds) - 20, MAX_LOG_ODDS - 20
    return log_odds if excess <= 0 else math.copysign(20 + room * excess / (excess + 100), log_odds)
