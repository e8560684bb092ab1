"""Agglomerative clustering on cosine distance, which never joins a labelled ham with a labelled spam."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spamd.model.tokens import Ids

SKETCH_LENGTH = 1024  # two sketches' cosine is within about 0.03 of their features' cosine


def sketch(ids: Ids) -> NDArray[np.int8]:
    """Folds hashed features into a short dense vector. Random signs make collisions cancel on average."""
    signs = np.where(ids & SKETCH_LENGTH, 1, -1)
    return np.bincount(ids % SKETCH_LENGTH, signs, SKETCH_LENGTH).clip(-127, 127).astype(np.int8)


def cluster(vectors: NDArray[np.number], labels: Sequence[bool | None], cut_off: float) -> list[list[int]]:
    """Joins the two most similar clusters for as long as their members' mean cosine reaches the cut-off.

    A label is True for spam, False for ham, or None. Returns each cluster's row numbers.
    """
    similarity = _cosines(vectors)
    # A mean that takes in minus infinity stays there, so the ban passes to every cluster that they join.
    spam, ham = (np.array([label is kind for label in labels], bool) for kind in (True, False))
    similarity[np.ix_(spam, ham)] = similarity[np.ix_(ham, spam)] = -np.inf
    np.fill_diagonal(similarity, -np.inf)

    # Following nearest neighbours until two are each other's gives the same clusters as always
    # searching for the best pair, in quadratic instead of cubic time.
    growing = {row: [row] for row in range(len(labels))}
    finished: list[list[int]] = []
    chain: list[int] = []
    while growing:
        chain = chain or [next(iter(growing))]
        last = chain[-1]
        nearest = int(similarity[last].argmax())
        if similarity[last, nearest] < cut_off:
            finished.append(sorted(growing.pop(chain.pop())))
        elif len(chain) > 1 and similarity[last, chain[-2]] >= similarity[last, nearest] - 1e-6:
            other = chain[-2]
            del chain[-2:]
            share = len(growing[last]) / (len(growing[last]) + len(growing[other]))
            mean = share * similarity[last] + (1 - share) * similarity[other]
            similarity[other] = similarity[:, other] = mean
            growing[other] += growing.pop(last)
        else:
            chain.append(nearest)
            continue
        similarity[:, last] = -np.inf
    return sorted(finished)


def _cosines(vectors: NDArray[np.number]) -> NDArray[np.float32]:
    units = vectors.astype(np.float32)
    units /= np.linalg.norm(units, axis=1, keepdims=True).clip(min=1e-9)
    return units @ units.T
