"""Grouping near-copies: one at a time as they come, or by agglomerative clustering on cosine distance,
which never joins a labelled ham with a labelled spam."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spamd.model.neighbours import NEAR_COPY_COSINE
from spamd.model.words import Ids

SKETCH_LENGTH = 1024  # two sketches' cosine is within about 0.03 of their features' cosine
BANDS = 16  # of two min-hashes each: copies at the cut-off share one 96 times in 100, and closer ones surely
FEW = 8
FOLDS = 4  # of each feature into the sketch, or among a few features one collision would decide
_NEVER = 1e12  # a distance that outweighs all others in any mean, so the ban passes to whole clusters


class Likeness(NamedTuple):
    """Near-copies are found by a shared key, and confirmed by their sketches."""

    keys: list[int]  # sorted
    sketch: bytes

    @classmethod
    def of(cls, ids: Ids, salt: int) -> Self:
        """Features with different salts have nothing in common."""
        hashes = _mixed(ids.astype(np.uint64) ^ _mixed(np.array([salt], np.uint64)))
        spread = _mixed(hashes ^ _mixed(np.arange(2 * BANDS, dtype=np.uint64))[:, None])
        least = spread.min(axis=1)
        # Of a few features, each is a key. Of many, their sum is one that surely finds an exact copy.
        whole = hashes if len(hashes) <= FEW else hashes.sum()
        keys = np.append(_mixed(least[:BANDS]) ^ least[BANDS:], whole)
        folded = spread[:FOLDS].ravel()
        return cls(np.unique(keys >> 1).tolist(), sketch(folded.astype(np.uint32)).tobytes())

    def nearest(self, sketches: Sequence[bytes]) -> int | None:
        """The place of the most similar one, if that is a near-copy's."""
        if not sketches:
            return None
        units = _units(unpacked([self.sketch, *sketches]))
        cosines = (units[1:] * units[0]).sum(axis=1)  # `@` would wake BLAS
        return int(cosines.argmax()) if cosines.max() >= NEAR_COPY_COSINE else None


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finalizer of SplitMix64."""
    values = (values ^ values >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> 27) * np.uint64(0x94D049BB133111EB)
    values ^= values >> 31
    return values


def unpacked(sketches: Sequence[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(sketches), np.int8).reshape(-1, SKETCH_LENGTH)


def _units(vectors: NDArray[np.number]) -> NDArray[np.float32]:
    units = vectors.astype(np.float32)
    units /= np.linalg.norm(units, axis=1, keepdims=True).clip(min=1e-9)
    return units


def sketch(ids: Ids) -> NDArray[np.int8]:
    """Folds hashed features into a short dense vector. Random signs make collisions cancel on average."""
    signs = np.where(ids & SKETCH_LENGTH, 1, -1)
    return np.bincount(ids % SKETCH_LENGTH, signs, SKETCH_LENGTH).clip(-127, 127).astype(np.int8)


def cluster(vectors: NDArray[np.number], labels: Sequence[bool | None], cut_off: float) -> list[list[int]]:
    """Joins the two most similar clusters for as long as their members' mean cosine reaches the cut-off.

    A label is True for spam, False for ham, or None. Returns each cluster's row numbers.
    """
    from scipy.cluster.hierarchy import fcluster, linkage  # large, and only one page needs it

    if len(labels) < 2:
        return [[row] for row in range(len(labels))]
    units = _units(vectors)
    distances = (1 - units @ units.T).clip(min=0)
    spam, ham = (np.array([label is kind for label in labels]) for kind in (True, False))
    distances[np.ix_(spam, ham)] = distances[np.ix_(ham, spam)] = _NEVER
    tree = linkage(distances[np.triu_indices(len(labels), 1)], "average")
    numbers = fcluster(tree, 1 - cut_off, "distance")
    return sorted(np.flatnonzero(numbers == number).tolist() for number in set(numbers))
