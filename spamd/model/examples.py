"""The site's newest labelled vectors, in rings of a fixed size."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamd.model import neighbours
from spamd.model.tokens import SIGNATURE_BYTES, Vector
from spamd.model.words import Ids

RING_SLOTS = 1536
_SLOTS = 2 * RING_SLOTS + 256
_WIDTH = 2048  # features; the rare longer vector loses its last families


class Ring(IntEnum):
    HAM = 0
    SPAM = 1
    DISPUTED = 2  # labels that did not teach the site, kept to see whether another user agrees


_ABOUT = [
    ("label", np.int64),
    ("owner", np.int64),
    ("weight", np.float32),
    ("size", np.int16),
    ("spam", bool),
]
LAYOUT = np.dtype(
    [
        ("added", np.int64, len(Ring)),
        ("about", _ABOUT, _SLOTS),
        ("word_counts", np.int16, _SLOTS),
        ("signatures", np.uint8, (SIGNATURE_BYTES, _SLOTS)),
        ("ids", np.uint32, (_SLOTS, _WIDTH)),
    ],
    align=True,
)


class Examples:
    def __init__(self, memory: NDArray[Any]) -> None:
        self.added, self.about = memory["added"], memory["about"]
        self._signatures, self._ids = memory["signatures"], memory["ids"]
        self._word_counts = memory["word_counts"]

    def slots(self, ring: Ring) -> range:
        first = ring * RING_SLOTS
        return range(first, min(first + min(int(self.added[ring]), RING_SLOTS), _SLOTS))

    def add(self, ring: Ring, vector: Vector, *, spam: bool, label: int, owner: int, weight: float) -> None:
        first = ring * RING_SLOTS
        slot = first + int(self.added[ring]) % min(RING_SLOTS, _SLOTS - first)
        ids = vector.ids[:_WIDTH]
        self._ids[slot, : len(ids)] = ids
        self._signatures[:, slot] = vector.signature
        self._word_counts[slot] = min(len(vector.words), _WIDTH)
        self.about[slot] = label, owner, weight, len(ids), spam
        self.added[ring] += 1

    def slots_of(self, label: int) -> list[int]:
        return (self.about["label"] == label).nonzero()[0].tolist()

    def remove(self, slot: int) -> None:
        self.about[slot], self._word_counts[slot], self._signatures[:, slot] = 0, 0, 0

    def vector(self, slot: int) -> Vector:
        return Vector(self._ids[slot, : self.about["size"][slot]])

    def words(self, slot: int) -> Ids:
        return self._ids[slot, : self._word_counts[slot]]

    def shortlist(self, vector: Vector, length: int) -> list[int]:
        """The slots of the ham and spam that are probably nearest."""
        return [
            slot for slot in self._likeliest(range(2 * RING_SLOTS), vector, length) if self._word_counts[slot]
        ]

    def resembling(self, ring: Ring, vector: Vector, least_cosine: float) -> NDArray[Any]:
        """The `about` of the ring's likeliest examples that are at least so similar."""
        slots = self._likeliest(self.slots(ring), vector, 16)
        similarities = [neighbours.overlap(vector.wording, self.vector(slot).wording) for slot in slots]
        return self.about[slots][np.array(similarities) >= least_cosine]

    def _likeliest(self, slots: range, vector: Vector, count: int) -> list[int]:
        equal = neighbours.equal_bytes(self._signatures, vector.signature, slots)
        return [slots.start + place for place in neighbours.likeliest(equal, count)]
