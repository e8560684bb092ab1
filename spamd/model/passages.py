"""Finding a lure among honest text, which drowns it when a message is read as one bag of features.

Every word weighs for or against spam, and the run of words with the greatest sum is the worst passage.
Honest mail has a worst passage too: a disclaimer, an advertisement, a quoted spam. It differs in that
its headers are honest, and that its subject is about the rest of its text, where padding is about nothing.
"""

import math
import secrets
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import U32, F32Out, U32Out
from spamd.model import kernel
from spamd.model.classifier import Classifier
from spamd.model.table import Floats
from spamd.model.tokens import ids_in_order
from spamd.model.words import MAX_CHARS, Ids

MOST_TELLING = 3.0  # log-odds: no single word makes a passage, or cuts one in two
CONTEXT_WORDS = 6  # on either side of a word: they tell whether it stands in honest text
SHORT_SUBJECT = 30.0  # added to the squared norm, so that a subject of common words matches nothing
_PIECE_CHARS = MAX_CHARS - 2
_SEED = secrets.randbits(40) | 1  # so that no sender can choose words that collide

# A logistic regression of padded spam against honest mail, rounded; BIAS is set to flag no more ham.
BIAS, BY_WEIGHT, BY_DROWNING, BY_SUBJECT = -36.35, 2.75, 3.5, -7.5
SURE = 4.0  # log-odds: beyond this, neither the passage nor the headers say more
LIGHTEST, HEAVIEST = 5, 205  # the bounds of a passage's weight
LEAST_DROWNING, MOST_DROWNING = 30, 1030
DILUTION, MOST_DILUTION = 0.25, 300  # even words that are like neither class push a lure out of view


class Passage(NamedTuple):
    start: int  # in characters
    end: int
    weight: float  # the sum of its words' log-odds
    words_before: int
    rest_weight: float  # negative, if the rest is like ham
    honest_words: Ids  # those of the rest that stand among words like ham


def worst_passage(classifier: Classifier, text: str) -> Passage:
    pieces = [_weigh(classifier, text, start) for start in range(0, len(text) or 1, _PIECE_CHARS)]
    offsets, words, weights = map(np.concatenate, zip(*pieces, strict=True))
    sums = np.concatenate(([0.0], weights.cumsum(dtype=np.float64)))
    last = int((sums - np.minimum.accumulate(sums)).argmax())
    first = int(sums[: last + 1].argmin())
    weight = float(sums[last] - sums[first])

    padded = np.concatenate((np.zeros(CONTEXT_WORDS), sums, np.full(CONTEXT_WORDS, sums[-1])))
    is_honest = padded[2 * CONTEXT_WORDS + 1 :] < padded[: len(words)]
    is_honest[first:last] = False
    start, end = np.append(offsets, len(text))[[first, last]].tolist()
    return Passage(start, end, weight, first, float(sums[-1]) - weight, words[is_honest])


def on_subject(classifier: Classifier, subject: str, passage: Passage) -> float:
    """The share of the subject's words, weighted by their rarity, that the honest rest takes up."""
    wanted = np.unique(ids_in_order(subject)[1])
    squares = np.square(classifier.rarity(wanted))
    is_found = np.isin(wanted, passage.honest_words, kind="table")
    return float(squares[is_found].sum()) / (float(squares.sum()) + SHORT_SUBJECT)


def suspicion(
    passage: Passage, header_log_odds: float, passage_log_odds: float = SURE, on_subject: float = 0.0
) -> float:
    """Positive if the passage is a lure, and the rest is padding. The log-odds are the model's, for the
    headers alone and for the headers with the passage. The defaults give the highest that it could be."""
    weight = min(LIGHTEST + passage.weight, HEAVIEST)
    drowning = LEAST_DROWNING + max(-passage.rest_weight, min(DILUTION * passage.words_before, MOST_DILUTION))
    return (
        BIAS
        + min(passage_log_odds, SURE)
        + min(header_log_odds, SURE)
        + BY_WEIGHT * math.log(weight)
        + BY_DROWNING * math.log(min(drowning, MOST_DROWNING))
        + BY_SUBJECT * on_subject
    )


def _weigh(classifier: Classifier, text: str, start: int) -> tuple[NDArray[np.intp], Ids, Floats]:
    """Each word's offset, id and weight, in one piece of the text."""
    offsets, words, pairs = ids_in_order(text[start : start + _PIECE_CHARS])
    ids = np.concatenate((words, pairs))
    shares = classifier.feature_log_odds(ids).clip(-MOST_TELLING, MOST_TELLING).astype(np.float32)
    _share_among_repeats(ids, shares, np.zeros(4 << len(ids).bit_length(), np.uint32), _SEED)
    weights = shares[: len(words)]
    weights[1:] += shares[len(words) :]
    return offsets + start, words, weights


@kernel
def _share_among_repeats(ids: U32, shares: F32Out, slots: U32Out, seed: int) -> None:
    """A feature counts once, as in the model, or a line of asterisks would outweigh any lure."""
    for at in range(len(ids)):
        slot = _slot_of(ids[at], slots, seed)
        slots[slot] = ids[at]
        slots[slot + 1] += 1
    for at in range(len(ids)):
        shares[at] /= slots[_slot_of(ids[at], slots, seed) + 1]


def _slot_of(feature: int, slots: U32Out, seed: int) -> int:
    """In a hash table of ids, each with its count."""
    slot = (feature * seed >> 20) & (len(slots) - 2)
    while slots[slot + 1] and slots[slot] != feature:
        slot = (slot + 2) & (len(slots) - 2)
    return slot
