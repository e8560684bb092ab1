"""Cosine similarity, and finding the stored messages that are most like a new one.

A short signature makes the shortlist; the exact cosine decides.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import F32, I64, U8, U32, F32Out, I64Out, U8Out
from spamd.model import kernel
from spamd.model.search import seek
from spamd.model.tokens import Signature
from spamd.model.words import Ids

NEAR_COPY_COSINE = 0.6
BULK_COPY_COSINE = 0.75  # among thousands of trained messages, a shared footer alone can reach the above
NEAR_COPY_FEATURES = 8  # with fewer words and pairs than this, only the very same message is a copy
# The equal bytes of 64 that make a candidate. A copy at the cut-off expects 27 or 38, give or take 4.
NEAR_COPY_BYTES, BULK_COPY_BYTES = 15, 27


def cosines(ids: Ids, others: Sequence[Ids], weigh: Callable[[Ids], NDArray[np.float32]]) -> list[float]:
    """Of one vector with each of the others. `weigh` gives each feature's weight."""
    everything, found = np.concatenate([ids, *others]), np.empty(len(others), np.float32)
    _cosines(everything, weigh(everything), len(ids), np.fromiter(map(len, others), np.int64), found)
    return found.tolist()


@kernel
def _cosines(everything: U32, weights: F32, size: int, sizes: I64, found: F32Out) -> None:
    ids, own, start = everything[:size], weights[:size], size
    norm = _norm(own)
    for other in range(len(sizes)):
        end = start + sizes[other]
        theirs = weights[start:end]
        found[other] = _dot(ids, own, everything[start:end], theirs) / max(norm * _norm(theirs), 1e-30)
        start = end


def _norm(weights: F32) -> float:
    total = 0.0
    for at in range(len(weights)):
        total += np.float64(weights[at]) ** 2
    return math.sqrt(total)


def _dot(ids: U32, weights: F32, other_ids: U32, other_weights: F32) -> float:
    """Of two sparse vectors. It is quickest if the first is the longer."""
    total, place = 0.0, 0
    for at in range(len(other_ids)):
        place = seek(ids, place, other_ids[at])
        if place < len(ids) and ids[place] == other_ids[at]:
            total += np.float64(weights[place]) * other_weights[at]
    return float(total)


dot = kernel(_dot)


def among(ids: Ids, other_ids: Ids) -> NDArray[np.bool_]:
    """For each of the ids, whether the others have it. Both are sorted."""
    is_shared = np.empty(len(ids), bool)
    _mark_shared(ids, other_ids, is_shared)
    return is_shared


@kernel
def _mark_shared(ids: U32, other_ids: U32, is_shared: U8Out) -> None:
    place = 0
    for at in range(len(ids)):
        place = seek(other_ids, place, ids[at])
        is_shared[at] = place < len(other_ids) and other_ids[place] == ids[at]


def overlap(ids: Ids, other_ids: Ids) -> float:
    """The cosine when every feature weighs the same."""
    if not (len(ids) and len(other_ids)):
        return 0.0
    return int(np.count_nonzero(among(ids, other_ids))) / math.sqrt(len(ids) * len(other_ids))


def equal_bytes(signatures: Signature, wanted: Signature, columns: range) -> NDArray[np.uint8]:
    """For each of those columns of `signatures`."""
    equal = np.zeros(len(columns), np.uint8)
    _count_equal(signatures, columns.start, wanted, equal)
    return equal


@kernel
def _count_equal(signatures: U8, first: int, wanted: U8, equal: U8Out) -> None:
    width = len(signatures) // len(wanted)
    for number in range(len(wanted)):
        row, byte = signatures[number * width + first :], wanted[number]
        for at in range(min(len(row), len(equal))):
            equal[at] += row[at] == byte


def likeliest(equal: NDArray[np.uint8], count: int) -> list[int]:
    """The places of the highest values, the last among equals."""
    places = np.empty(min(count, len(equal)), np.int64)
    _rank(equal, places)
    return places.tolist()


@kernel
def _rank(equal: U8, places: I64Out) -> None:
    filled, least = 0, -1
    for at in range(len(equal) - 1, -1, -1):
        if equal[at] > least:
            filled = min(filled + 1, len(places))
            rank = filled - 1
            while rank and equal[places[rank - 1]] < equal[at]:
                places[rank] = places[rank - 1]
                rank -= 1
            places[rank] = at
            least = equal[places[filled - 1]] if filled == len(places) else -1


def vote(neighbours: list[tuple[float, bool]]) -> float:
    """From -1 (ham) to 1 (spam), given each neighbour's similarity and label. Distant ones say little."""
    votes = sum(similarity**3 * (1 if spam else -1) for similarity, spam in neighbours)
    return votes / (sum(similarity**3 for similarity, _ in neighbours) + 0.01)
