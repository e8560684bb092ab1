"""spamd's own vectors as scikit-learn's matrices, split by date."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

from spamd import SpamdError
from spamd.evaluation.samples import Sample
from spamd.model.tokens import FEATURES

MOST_MESSAGES = 8000  # the newest; k-NN and the kernel SVM take time and memory by its square
LEAST_OF_A_CLASS = 5  # in each half
DIMENSIONS = 100

Matrix = Any  # a row per message; sparse or dense


class Halves(NamedTuple):
    older: Matrix  # to learn from
    newer: Matrix  # held out

    def through(self, transformer: Any) -> "Halves":
        return Halves(transformer.fit_transform(self.older), transformer.transform(self.newer))


class Split(NamedTuple):
    older: Sequence[Sample]
    newer: Sequence[Sample]

    @property
    def truth(self) -> Halves:
        return Halves(*(np.array([one.spam for one in half]) for half in self))

    def counts(self) -> Halves:
        """Without the features that no older message has: those are most, and nothing is learned of them."""
        older, newer = map(_count_matrix, self)
        seen = np.flatnonzero(np.bincount(older.indices))
        return Halves(older[:, seen], newer[:, seen])


def split_by_date(samples: Sequence[Sample]) -> Split:
    samples = samples[-MOST_MESSAGES:]
    split = Split(samples[: len(samples) // 2], samples[len(samples) // 2 :])
    for name, half in split._asdict().items():
        spam = sum(one.spam for one in half)
        if min(spam, len(half) - spam) < LEAST_OF_A_CLASS:
            raise SpamdError(
                f"the {name} half of this mail has {len(half) - spam} ham and {spam} spam, "
                f"and each half needs at least {LEAST_OF_A_CLASS} of both"
            )
    return split


def presence(counts: Halves) -> Halves:
    return Halves(*(half.sign() for half in counts))


def tf_idf(counts: Halves) -> Halves:
    return counts.through(TfidfTransformer(sublinear_tf=True))


def reduced(counts: Halves) -> Halves:
    """The main directions of the features that several older messages share."""
    shared = np.flatnonzero(np.bincount(counts.older.indices) > 2)
    if len(shared) < 2 or not (counts.older[1:] != counts.older[:-1]).nnz:
        raise SpamdError("these messages are all alike, or have nothing in common")
    dimensions = max(min(DIMENSIONS, counts.older.shape[0] // 10, len(shared) - 1), 2)
    weighted = Halves(*(half[:, shared] for half in tf_idf(counts)))
    return weighted.through(TruncatedSVD(dimensions, n_iter=2, random_state=0))


def _count_matrix(samples: Sequence[Sample]) -> Matrix:
    ids, counts = [], []
    for sample in samples:
        vector = sample.evidence.vector()
        ids.append(vector.ids.astype(np.int32))
        counts.append(vector.counts.astype(np.float32))
    row_starts = np.cumsum([0, *map(len, ids)], dtype=np.int32)
    return sparse.csr_matrix((np.concatenate(counts), np.concatenate(ids), row_starts), (len(ids), FEATURES))
