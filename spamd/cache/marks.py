"""Which keys the cache's tables may have, as bits in the mapped model.

Most messages, senders and networks are in none of them, and a bit says so far sooner than a query. The
learner sets it before it commits the row. Only a rebuild clears it.
"""

import numpy as np
from numpy.typing import NDArray

MARK_BYTES = 2**21


class Marks:
    def __init__(self, bits: NDArray[np.uint8]) -> None:
        self._bits = bits.data

    def add(self, key: int) -> None:
        self._bits[(key >> 3) % MARK_BYTES] |= 1 << (key & 7)

    def may_have(self, key: int) -> bool:
        return bool(self._bits[(key >> 3) % MARK_BYTES] >> (key & 7) & 1)
