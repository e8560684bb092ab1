"""Cosine similarity, and finding the stored messages that are most like a new one.

A short signature makes the shortlist; the exact cosine decides.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from spamd.model.tokens import Signature
from spamd.model.words import Ids

NEAR_COPY_COSINE = 0.6
BULK_COPY_COSINE = 0.75  # among thousands of trained messages, a shared footer alone can reach the above
NEAR_COPY_FEATURES = 8  # with fewer words and pairs than this, only the very same message is a copy
# The equal bytes of 64 that make a candidate. A copy at the cut-off expects 27 or 38, give or take 4.
NEAR_COPY_BYTES, BULK_COPY_BYTES = 15, 27

_PLACES = np.arange(2**13, dtype=np.uint32)


def cosines(ids: Ids, others: Sequence[Ids], weigh: Callable[[Ids], NDArray[np.float32]]) -> list[float]:
    """Of one vector with each of the others, none of them empty. `weigh` gives each feature's weight."""
    vectors = [ids, *others]
    everything = np.concatenate(vectors)
    starts = list(accumulate([len(vector) for vector in vectors[:-1]], initial=0))
    squares = np.square(weigh(everything))
    is_shared = ids.take(ids.searchsorted(everything), mode="clip") == everything
    norms = np.sqrt(np.add.reduceat(squares, starts))
    return (np.add.reduceat(squares * is_shared, starts)[1:] / (norms[1:] * norms[0])).tolist()


def overlap(ids: Ids, other_ids: Ids) -> float:
    """The cosine when every feature weighs the same."""
    if not (len(ids) and len(other_ids)):
        return 0.0
    shared = np.count_nonzero(other_ids.take(other_ids.searchsorted(ids), mode="clip") == ids)
    return int(shared) / math.sqrt(len(ids) * len(other_ids))


def equal_bytes(signatures: Signature, wanted: Signature) -> NDArray[np.uint8]:
    """For each column of `signatures`."""
    return np.add.reduce((signatures == wanted[:, None]).view(np.uint8), dtype=np.uint8)


def likeliest(equal: NDArray[np.uint8], count: int) -> list[int]:
    """The places of the highest values, the last among equals."""
    keys = equal.astype(np.uint32) << 16 | _PLACES[: len(equal)]
    if len(keys) > count:
        keys.partition(-count)
    return (keys[-count:] & 0xFFFF).tolist()


def vote(neighbours: list[tuple[float, bool]]) -> float:
    """From -1 (ham) to 1 (spam), given each neighbour's similarity and label. Distant ones say little."""
    votes = sum(similarity**3 * (1 if spam else -1) for similarity, spam in neighbours)
    return votes / (sum(similarity**3 for similarity, _ in neighbours) + 0.01)
