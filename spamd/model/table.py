"""The model's table, in which a row holds all about one feature."""

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import F32, U32, F32Out
from spamd.model import kernel
from spamd.model.words import Ids

Floats = NDArray[np.float32]

HAM, SPAM, WEIGHT = range(3)
COLUMNS = 3


def rows_of(table: Floats, ids: Ids) -> Floats:
    rows = np.empty((len(ids), COLUMNS), np.float32)
    _gather(table, ids, rows)
    return rows


@kernel
def _gather(table: F32, ids: U32, rows: F32Out) -> None:
    """Apart from any arithmetic, so that the processor waits for many rows at once."""
    last = len(table) // COLUMNS - 1  # a damaged example must not stop the judging
    for at in range(len(ids)):
        for column in range(COLUMNS):
            rows[COLUMNS * at + column] = table[COLUMNS * min(ids[at], last) + column]


@kernel
def store(table: F32Out, ids: U32, rows: F32) -> None:
    for at in range(len(ids)):
        for column in range(COLUMNS):
            table[COLUMNS * ids[at] + column] = rows[COLUMNS * at + column]
