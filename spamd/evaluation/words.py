"""The words that tell most about a message's class.

The model knows its words only by their hashes, so they are counted again from the excerpts.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from sklearn.feature_extraction.text import CountVectorizer

from spamd import SpamdError
from spamd.evaluation.samples import Sample
from spamd.evaluation.vectors import Matrix
from spamd.model import bayes
from spamd.model.tokens import locate_words

SHORTLIST = 10  # mRMR chooses among this many times the words that are asked for

Floats = NDArray[np.float64]


class Word(NamedTuple):
    word: str
    ham: int  # messages that hold it
    spam: int
    spamminess: float
    bits: float  # its mutual information with the class


def telling_words(samples: Iterable[Sample], limit: int, *, mrmr: bool = False) -> list[Word]:
    spellings: Counter[tuple[int, str]] = Counter()
    classes = []

    def ids_of(sample: Sample) -> list[int]:
        excerpt = sample.evidence.excerpt
        found = {
            (word, spelt.lower()) for _, spelt, word in locate_words(f"{excerpt.subject} {excerpt.text}")
        }
        spellings.update(found)
        classes.append(sample.spam)
        return [word for word, _ in found]

    counter = CountVectorizer(analyzer=ids_of, binary=True)
    try:
        holds = counter.fit_transform(samples).tocsc()
    except ValueError:
        raise SpamdError("this mail holds no words") from None
    is_spam = np.array(classes)
    total, spam = len(is_spam), int(is_spam.sum())
    if spam in (0, total):
        raise SpamdError(f"there is no {'ham' if spam else 'spam'} here, so no word tells one from the other")

    holders, in_spam = holds.getnnz(axis=0), is_spam @ holds
    bits = mutual_information(in_spam, holders, spam, total)
    ranked = np.argsort(-bits, kind="stable")[: limit * SHORTLIST]
    chosen = ranked[_least_redundant(holds[:, ranked], bits[ranked], limit)] if mrmr else ranked[:limit]

    in_ham, ids = holders - in_spam, counter.get_feature_names_out()
    spamminess = bayes.spamminess(bayes.word_log_odds(in_ham, in_spam, total - spam, spam))
    # Look-alikes share an id, as do some rare words by chance. The commonest spelling comes last, and wins.
    commonest = dict(sorted(spellings, key=lambda pair: (spellings[pair], pair)))
    return [
        Word(commonest[ids[at]], int(in_ham[at]), int(in_spam[at]), float(spamminess[at]), float(bits[at]))
        for at in chosen
    ]


def mutual_information(both: Floats, first: Floats, second: float, total: int) -> Floats:
    """In bits, between two yes-or-no traits, from how many of `total` have both and each.

    scikit-learn's takes one pair at a time, which is minutes for a vocabulary.
    """

    def entropy(*counts: Floats | float) -> Floats:
        return sum(entr(count / total) for count in counts) / math.log(2)  # type: ignore[return-value]

    joint = entropy(both, first - both, second - both, total - first - second + both)
    return np.maximum(entropy(first, total - first) + entropy(second, total - second) - joint, 0)


def _least_redundant(holds: Matrix, relevance: Floats, limit: int) -> list[int]:
    """mRMR: again and again, the word with the most relevance less its mean overlap with those chosen."""
    holders, redundancy = holds.getnnz(axis=0), np.zeros(len(relevance))
    chosen: list[int] = []
    while len(chosen) < min(limit, len(relevance)):
        merit = relevance - redundancy / max(len(chosen), 1)
        merit[chosen] = -np.inf
        chosen.append(best := int(merit.argmax()))
        together = holds[:, best].toarray()[:, 0] @ holds
        redundancy += mutual_information(together, holders, holders[best], holds.shape[0])
    return chosen
