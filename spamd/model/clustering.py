"""Agglomerative clustering on cosine distance, which never joins a labelled ham with a labelled spam."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spamd.model.words import Ids

SKETCH_LENGTH = 1024  # two sketches' cosine is within about 0.03 of their features' cosine
_NEVER = 1e12  # a distance that outweighs all others in any mean, so the ban passes to whole clusters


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
    units = vectors.astype(np.float32)
    units /= np.linalg.norm(units, axis=1, keepdims=True).clip(min=1e-9)
    distances = (1 - units @ units.T).clip(min=0)
    spam, ham = (np.array([label is kind for label in labels]) for kind in (True, False))
    distances[np.ix_(spam, ham)] = distances[np.ix_(ham, spam)] = _NEVER
    tree = linkage(distances[np.triu_indices(len(labels), 1)], "average")
    numbers = fcluster(tree, 1 - cut_off, "distance")
    return sorted(np.flatnonzero(numbers == number).tolist() for number in set(numbers))
