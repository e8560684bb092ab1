"""The site's newest labelled vectors, in rings of a fixed size."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamd.model import neighbours
from spamd.model.tokens import Vector

RING_SLOTS = 2048
_SLOTS = 2 * RING_SLOTS + 256
_WIDTH = 2048  # features; the rare longer vector loses its last families


class Ring(IntEnum):
    HAM = 0
    SPAM = 1
    DISPUTED = 2  # labels that did not teach the site, kept to see whether another user agrees


LAYOUT = np.dtype(
    [
        ("added", np.int64, len(Ring)),
        (
            "about",
            [
                ("label", np.int64),
                ("owner", np.int64),
                ("weight", np.float32),
                ("size", np.int16),
                ("spam", bool),
            ],
            _SLOTS,
        ),
        ("signatures", np.uint8, (neighbours.SIGNATURE_BYTES, _SLOTS)),
        ("ids", np.uint32, (_SLOTS, _WIDTH)),
    ],
    align=True,
)


class Examples:
    def __init__(self, memory: NDArray[Any]) -> None:
        self.added, self.about = memory["added"], memory["about"]
        self._signatures, self._ids = memory["signatures"], memory["ids"]

    def slots(self, ring: Ring) -> range:
        first = ring * RING_SLOTS
        return range(first, min(first + min(int(self.added[ring]), RING_SLOTS), _SLOTS))

    def add(self, ring: Ring, vector: Vector, *, spam: bool, label: int, owner: int, weight: float) -> None:
        first = ring * RING_SLOTS
        slot = first + int(self.added[ring]) % min(RING_SLOTS, _SLOTS - first)
        ids = vector.ids[:_WIDTH]
        self._ids[slot, : len(ids)] = ids
        self._signatures[:, slot] = neighbours.signature(vector)
        self.about[slot] = label, owner, weight, len(ids), spam
        self.added[ring] += 1

    def vector(self, slot: int) -> Vector:
        return Vector(self._ids[slot, : self.about["size"][slot]])

    def shortlist(self, vector: Vector, length: int) -> list[int]:
        """The slots of the ham and spam that are probably nearest."""
        equal = neighbours.equal_bytes(self._signatures[:, : 2 * RING_SLOTS], neighbours.signature(vector))
        slots = equal.argsort(kind="stable")[-length:]
        return [slot for slot in slots.tolist() if self.about["size"][slot]]

    def resembling(self, ring: Ring, vector: Vector, least_cosine: float) -> NDArray[Any]:
        """The `about` of the ring's likeliest examples that are at least so similar."""
        slots = self.slots(ring)
        equal = neighbours.equal_bytes(
            self._signatures[:, slots.start : slots.stop], neighbours.signature(vector)
        )
        likeliest = (slots.start + equal.argsort(kind="stable")[-16:]).tolist()
        return self.about[
            [
                slot
                for slot in likeliest
                if neighbours.overlap(vector.wording, self.vector(slot).wording) >= least_cosine
            ]
        ]
