"""One user's corrections to the site's weights: sparse, bounded, and shared with nobody."""

from typing import NamedTuple, Self

import numpy as np

from spamd.model.logistic import RATE, Reading
from spamd.model.neighbours import dot
from spamd.model.table import Floats
from spamd.model.words import Ids

MAX_FEATURES = 16384


class Corrections(NamedTuple):
    ids: Ids = np.empty(0, np.uint32)
    weights: Floats = np.empty(0, np.float32)

    def applied_to(self, reading: Reading) -> float:
        """The reading's log-odds, for this user."""
        if not len(self.ids):
            return reading.log_odds
        return reading.log_odds + dot(self.ids, self.weights, reading.vector.ids, reading.inputs)

    def after(self, reading: Reading, error: float) -> "Corrections":
        steps = reading.inputs * np.float32(RATE * error)  # a wider number would widen the weights
        ids = np.concatenate((self.ids, reading.vector.ids))
        order = ids.argsort(kind="stable")  # which only has to merge two sorted runs
        ids, weights = ids[order], np.concatenate((self.weights, steps))[order]
        [again] = (ids[1:] == ids[:-1]).nonzero()
        weights[again + 1] += weights[again]
        ids, weights = np.delete(ids, again), np.delete(weights, again)
        if len(ids) > MAX_FEATURES:
            strongest = np.sort(np.abs(weights).argpartition(-MAX_FEATURES)[-MAX_FEATURES:])
            ids, weights = ids[strongest], weights[strongest]
        return Corrections(ids, weights)

    def pack(self) -> bytes:
        return self.ids.tobytes() + self.weights.tobytes()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        ids, weights = np.frombuffer(packed, np.uint32).reshape(2, -1)
        return cls(ids, weights.view(np.float32))
