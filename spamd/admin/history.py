"""Searching the log of verdicts: "where is my invoice?"

An index in the database would cost every message's time, so this one is built afterwards. Each decision
gets a Bloom filter of its text's trigrams. The filters are stored sideways, as slices that hold one bit
of each, so a search reads only the slices of its own trigrams, and then the few decisions that have them all.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.mail.text import printable
from spamd.site import Site
from spamd.store import held, history
from spamd.store.database import Database
from spamd.store.history import SEGMENT
from spamd.store.records import Decision

SHORTEST_PART = 4  # bytes; a shorter term must be a whole word, or "ups" would find every "groups"
NEWEST = 2**62

_SLICE_BITS = 10
_HASHES = np.array([0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35], np.uint32)
_SLICES_READ = 48  # more would hardly rule out more
_SEGMENTS_AT_ONCE, _ROWS_AT_ONCE = 16, 1000
_PUNCTUATION_TO_SPACE = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_DECISION_ID = re.compile(r"\bid=([0-9a-f]{16})\b", re.IGNORECASE)
_HEADER_NAME = re.compile(r"(?<!\S)(?:from|to|subject|message-id):", re.IGNORECASE)


class Found(NamedTuple):
    position: int  # pass the last one as `before`, to go on
    decision: Decision
    held_id: int | None  # while it is still held


def search(site: Site, query: str, mailbox: str | None, limit: int, before: int = NEWEST) -> list[Found]:
    """The newest decisions that hold every term of the query. None stands for every mailbox."""
    database = site.database
    if not query.strip():
        ids = history.newest(database, mailbox, before, limit)
    else:
        ids = list(islice(_matches(database, _terms(query), mailbox, before), limit))
    found = []
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        rows = history.get(database, ids[start : start + _ROWS_AT_ONCE])
        held_ids = held.ids_by_scan(database, [made.scan_id for _, made in rows if made.action == "hold"])
        found += [Found(number, made, held_ids.get((made.scan_id, made.mailbox))) for number, made in rows]
    return found


def index_new(site: Site) -> None:
    """Indexes the segments that have filled up, and drops those whose decisions were pruned."""
    first, indexed, end = history.extent(site.database)
    history.drop_segments(site.database, first // SEGMENT)
    for segment in range(indexed // SEGMENT, end // SEGMENT):
        starts = range(segment * SEGMENT, (segment + 1) * SEGMENT, _ROWS_AT_ONCE)
        bits = np.hstack([_filters(site.database, range(start, start + _ROWS_AT_ONCE)) for start in starts])
        history.add_segment(site.database, segment, [row.tobytes() for row in bits])


def _terms(query: str) -> list[bytes]:
    """A pasted X-Spamd-Verdict header stands for its id."""
    words = _DECISION_ID.findall(query) or _HEADER_NAME.sub(" ", query).split()
    terms = (_plain(printable(word)).strip() for word in words)
    return [term if len(term) >= SHORTEST_PART else b" %s " % term for term in terms if term]


def _plain(text: str) -> bytes:
    return f" {text} ".casefold().encode().translate(_PUNCTUATION_TO_SPACE)


def _slices_of(text: bytes) -> NDArray[np.uint32]:
    """For each hash function, the slice of each trigram."""
    values = np.frombuffer(text, np.uint8).astype(np.uint32)
    trigrams = (values[:-2] << 16 | values[1:-1] << 8 | values[2:]) * _HASHES[0]
    return (trigrams ^ trigrams >> 15) * _HASHES[:, None] >> (32 - _SLICE_BITS)


def _filters(database: Database, ids: range) -> NDArray[np.uint8]:
    """Packed bits: a row for each slice, and a column for each id."""
    rows = history.texts(database, ids)
    texts = [_plain(text) for _, text in rows]
    columns = np.array([number - ids.start for number, _ in rows], np.intp)
    # An id that is missing may belong to a commit that is still under way, so it matches anything.
    bits = np.ones((2**_SLICE_BITS, len(ids)), bool)
    bits[:, columns] = False
    bits[_slices_of(b"".join(texts)), columns.repeat([len(text) for text in texts])[:-2]] = True
    return np.packbits(bits, axis=1)


def _matches(database: Database, terms: list[bytes], mailbox: str | None, before: int) -> Iterator[int]:
    if not terms:
        return
    for candidates in _candidates(database, terms + ([_plain(mailbox)] if mailbox else []), before):
        for number, text in history.texts(database, candidates, mailbox):
            if terms[0] in _plain(text) and _holds_all(text, terms):  # the first test is only quicker
                yield number


def _holds_all(text: str, terms: list[bytes]) -> bool:
    """Ids match by whole words only, since any short number is a part of some random id."""
    words, ids = map(_plain, text.rsplit("\n", 1))
    return all(term in words or b" %s " % term.strip() in ids for term in terms)


def _candidates(database: Database, terms: list[bytes], before: int) -> Iterator[Sequence[int]]:
    """Lots of ids that may match, newest first."""
    first, indexed, end = history.extent(database)
    end = min(end, before)
    for stop in range(end, indexed, -_ROWS_AT_ONCE):
        yield range(max(stop - _ROWS_AT_ONCE, indexed), stop)

    wanted = list(dict.fromkeys(np.hstack([_slices_of(term) for term in terms]).ravel().tolist()))
    segments = range((min(end, indexed) - 1) // SEGMENT, first // SEGMENT - 1, -1)
    for start in range(0, len(segments), _SEGMENTS_AT_ONCE):
        lot = segments[start : start + _SEGMENTS_AT_ONCE]
        in_all = dict.fromkeys(lot, np.full(SEGMENT // 8, 255, np.uint8))
        for segment, bits in history.slices(database, list(lot), wanted[:_SLICES_READ]):
            in_all[segment] = in_all[segment] & np.frombuffer(bits, np.uint8)
        ids = np.concatenate(
            [segment * SEGMENT + np.unpackbits(bits).nonzero()[0][::-1] for segment, bits in in_all.items()]
        )
        ids = ids[(first <= ids) & (ids < end)]
        for offset in range(0, len(ids), _ROWS_AT_ONCE):
            yield ids[offset : offset + _ROWS_AT_ONCE].tolist()
