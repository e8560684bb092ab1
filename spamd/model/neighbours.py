"""Cosine similarity, and finding the stored messages that are most like a new one.

A short signature makes the shortlist; the exact cosine decides.
"""

import math

import numpy as np
from numpy.typing import NDArray

from spamd.model.tokens import FAMILY_STARTS, Family, Ids, Vector

Signature = NDArray[np.uint8]

NEAR_COPY_COSINE = 0.6
BULK_COPY_COSINE = 0.75  # among thousands of trained messages, a shared footer alone can reach the above
NEAR_COPY_FEATURES = 8  # with fewer words and pairs than this, only the very same message is a copy
SIGNATURE_BYTES = 64
_NEAR_COPY_BYTES = 12  # equal bytes that make a candidate; a copy at the cut-off expects 27

_CUTS = np.concatenate(
    [
        np.linspace(FAMILY_STARTS[family], FAMILY_STARTS[family + 1], cuts, endpoint=False)
        for family, cuts in ((Family.WORD, 24), (Family.PAIR, SIGNATURE_BYTES - 24))
    ]
).astype(np.uint32)


def cosine(
    ids: Ids, other_ids: Ids, weights: NDArray[np.floating], other_weights: NDArray[np.floating]
) -> float:
    if not (len(ids) and len(other_ids)):
        return 0.0
    places = other_ids.searchsorted(ids)
    shared = other_ids.take(places, mode="clip") == ids
    product = float((weights * shared).dot(other_weights.take(places, mode="clip")))
    return product / math.sqrt(float(weights.dot(weights) * other_weights.dot(other_weights)))


def overlap(ids: Ids, other_ids: Ids) -> float:
    """The cosine when each feature counts once."""
    if not (len(ids) and len(other_ids)):
        return 0.0
    shared = np.count_nonzero(other_ids.take(other_ids.searchsorted(ids), mode="clip") == ids)
    return int(shared) / math.sqrt(len(ids) * len(other_ids))


def signature(vector: Vector) -> Signature:
    """A min-hash: two messages agree on a byte about as often as they share a word or pair."""
    wording = vector.wording
    if not len(wording):
        return np.zeros(SIGNATURE_BYTES, np.uint8)
    return wording.take(wording.searchsorted(_CUTS), mode="wrap").astype(np.uint8)


def equal_bytes(signatures: Signature, wanted: Signature) -> NDArray[np.uint8]:
    """For each column of `signatures`."""
    return np.add.reduce((signatures == wanted[:, None]).view(np.uint8), dtype=np.uint8)


def likely_copies(signatures: Signature, wanted: Signature, limit: int = 12) -> NDArray[np.intp]:
    """The likeliest columns, and the last few that are likely at all, since the newest label wins."""
    equal = equal_bytes(signatures, wanted)
    likely = (equal >= _NEAR_COPY_BYTES).nonzero()[0]
    if len(likely) <= limit:
        return likely
    return np.union1d(likely[equal[likely].argsort(kind="stable")[-limit // 2 :]], likely[-limit // 2 :])


def vote(neighbours: list[tuple[float, bool]]) -> float:
    """From -1 (ham) to 1 (spam), given each neighbour's similarity and label. Distant ones say little."""
    votes = sum(similarity**2 * (1 if spam else -1) for similarity, spam in neighbours)
    return votes / (sum(similarity**2 for similarity, _ in neighbours) + 0.01)
