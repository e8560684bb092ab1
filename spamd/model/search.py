"""Searching sorted ids, for kernels."""

from spamd.kernels import U32

_STRIDE = 16


def seek(ids: U32, place: int, wanted: int) -> int:
    """The first place from here whose id is not less."""
    while place + _STRIDE < len(ids) and ids[place + _STRIDE] < wanted:
        place += _STRIDE
    if place + _STRIDE > len(ids):
        while place < len(ids) and ids[place] < wanted:
            place += 1
        return place
    less = 0
    for step in range(_STRIDE):  # counted, since a branch would be guessed wrongly
        less += ids[place + step] < wanted
    return place + less
