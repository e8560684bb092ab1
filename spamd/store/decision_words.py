"""The search's index: for each segment of consecutive decisions, which of them have which key.

A key is a number that the caller makes of a word, or of a part of one. Keys may collide, so the index only
narrows a search. Unlike the databases' own text indexes it finds parts of words, is the same in both, goes
into a backup like any table, and keeps no text that an erasure could leave behind.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, delete, func, select

from spamd.records import Decision
from spamd.store import decisions
from spamd.store.database import Database
from spamd.store.tables import decision_words as words

Keys = NDArray[np.uint32]
Choices = Sequence[Sequence[int]]  # a decision must have all the keys of any one of them

# A posting is 32 bits: a key's hash, then the decision's place in its segment. More bits pick its bucket.
_PLACE_BITS, _BUCKET_BITS = 12, 8
SEGMENT = 2**_PLACE_BITS
_LAST = np.uint32(SEGMENT - 1)
_SPREAD = np.uint32(0x9E3779B1)
_SEGMENTS_AT_ONCE = 32
_FEW = 100  # decisions, which are read sooner than another key's postings
_POSTINGS = select(words).where(
    words.c.segment.in_(bindparam("segments")), words.c.bucket.in_(bindparam("buckets"))
)


def end(database: Database) -> int:
    """The first id that is not indexed yet."""
    [last] = database.column(select(func.max(words.c.segment)))
    return 0 if last is None else (last + 1) * SEGMENT


def update(database: Database, keys_of: Callable[[Decision], Keys]) -> None:
    """Indexes the segments that have filled up, and drops those that were pruned. Harmless twice."""
    with decisions.alone(database) as connection:
        ids = decisions.extent(connection)
        pruned = [words.c.segment < ids.start // SEGMENT] if ids else []
        connection.execute(delete(words).where(*pruned))
    for segment in range(max(end(database), ids.start) // SEGMENT, ids.stop // SEGMENT):
        _index(database, segment, keys_of)


def redo(database: Database, ids: Sequence[int], keys_of: Callable[[Decision], Keys]) -> None:
    """Leaves nothing in the index of what these decisions said before they were rewritten."""
    indexed = end(database)
    for segment in {number // SEGMENT for number in ids if number < indexed}:
        _index(database, segment, keys_of)


def tidy(database: Database) -> None:
    """Leaves nothing in the index of the decisions that have been deleted."""
    with decisions.alone(database) as connection:
        segments = connection.scalars(select(words.c.segment).distinct()).all()
    for segment in segments:
        with decisions.alone(database) as connection:
            rows = connection.execute(select(words).where(words.c.segment == segment))
            _write(connection, segment, {bucket: postings for _, bucket, postings in _unpacked(rows)})


def likely(database: Database, terms: Sequence[Choices], before: int) -> Iterator[list[int]]:
    """In lots and newest first, the ids that may meet every term. `before` is the index's end at most."""
    first = database.column(select(func.min(words.c.segment)))[0] or 0
    # The share that each ruled out when it was last asked. The best goes first, and the useless is not read.
    gains = dict.fromkeys(_clauses(terms), 1.0)
    for stop in range(-(-before // SEGMENT), first, -_SEGMENTS_AT_ONCE):
        start = max(stop - _SEGMENTS_AT_ONCE, first)
        is_left = np.ones((stop - start, SEGMENT), bool)
        is_left.ravel()[before - start * SEGMENT :] = False
        has: dict[int, NDArray[np.bool_]] = {}
        left = np.count_nonzero(is_left)
        for clause in sorted(gains, key=gains.__getitem__, reverse=True):
            if left < _FEW:
                break
            if unread := clause.difference(has):
                if gains[clause] * left < _FEW:
                    continue
                has |= _having(database, unread, start, is_left)
            is_left &= np.any([has[key] for key in clause], axis=0)
            were_left, left = left, np.count_nonzero(is_left)
            gains[clause] = 1 - left / (were_left + 1)
        yield (np.flatnonzero(is_left)[::-1] + start * SEGMENT).tolist()


def _clauses(terms: Sequence[Choices]) -> list[frozenset[int]]:
    """Sets of keys, of each of which a match has one. Short ones first, and the rest mixed by their hashes,
    since neighbouring parts of a word say much the same."""
    return sorted({frozenset(keys) for choices in terms for keys in product(*choices)}, key=len)


def _index(database: Database, segment: int, keys_of: Callable[[Decision], Keys]) -> None:
    if rows := list(decisions.newest(database, None, _ids(segment))):
        keys = [keys_of(made) for _, made in rows]
        places = np.repeat([number % SEGMENT for number, _ in rows], [*map(len, keys)])
        buckets, hashes = _split(np.concatenate(keys))
        both = np.unique(buckets << 32 | hashes | places)
        lots = np.split(both.astype(np.uint32), (both >> 32).searchsorted(range(1, 2**_BUCKET_BITS)))
        with decisions.alone(database) as connection:
            _write(connection, segment, dict(enumerate(lots)))


def _having(
    database: Database, keys: frozenset[int], start: int, is_left: NDArray[np.bool_]
) -> dict[int, NDArray[np.bool_]]:
    """For each key, a row of places a segment. Segments in which nothing is left are not read."""
    buckets, hashes = (part.astype(np.uint32) for part in _split(np.fromiter(keys, np.uint32)))
    segments = (np.flatnonzero(is_left.any(axis=1)) + start).tolist()
    rows = database.rows(_POSTINGS, {"segments": segments, "buckets": buckets.tolist()})
    wanted = [*zip(keys, buckets.tolist(), hashes, hashes + _LAST, strict=True)]
    has = {key: np.zeros_like(is_left) for key in keys}
    for segment, bucket, postings in _unpacked(rows):
        for key, its_bucket, first, last in wanted:
            if its_bucket == bucket:
                low, high = postings.searchsorted(first), postings.searchsorted(last, "right")
                if low < high:
                    has[key][segment - start].put(postings[low:high] & _LAST, True)
    return has


def _write(connection: Connection, segment: int, buckets: dict[int, Keys]) -> None:
    """Without the decisions that are gone by now."""
    exists = np.zeros(SEGMENT, bool)
    exists[np.array(decisions.existing(connection, _ids(segment)), np.int64) % SEGMENT] = True
    connection.execute(delete(words).where(words.c.segment == segment))
    kept = ((bucket, postings[exists[postings % SEGMENT]]) for bucket, postings in buckets.items())
    if rows := [
        {"segment": segment, "bucket": bucket, "postings": _pack(postings)}
        for bucket, postings in kept
        if len(postings)
    ]:
        connection.execute(words.insert(), rows)


def _ids(segment: int) -> range:
    return range(segment * SEGMENT, (segment + 1) * SEGMENT)


def _split(keys: Keys) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each key's bucket, and its hash as a posting has it."""
    spread = (keys * _SPREAD).astype(np.int64)
    return spread >> (32 - _BUCKET_BITS), (spread << _BUCKET_BITS) % 2**32 // SEGMENT * SEGMENT


def _pack(postings: Keys) -> bytes:
    """The steps between sorted numbers are small, and compress well."""
    return zstandard.compress(np.diff(postings, prepend=np.uint32(0)).astype("<u4").tobytes(), 1)


def _unpacked(rows: Iterable[Any]) -> Iterator[tuple[int, int, Keys]]:
    decompress = zstandard.ZstdDecompressor().decompress  # making one takes as long as using it
    for segment, bucket, packed in rows:
        yield segment, bucket, np.frombuffer(decompress(packed), "<u4").cumsum(dtype=np.uint32)
