"""Text to a hashed word-count vector.

Each family of features has its own stretch of the ids, so a sorted vector lists them one after the other.
"""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import I64, U32, I64Out, U8Out, U32Out
from spamd.model import kernel
from spamd.model.search import seek
from spamd.model.words import GRAM, HASH_MASK, VALUES, Ids, hash_grams, hash_of, hash_words

Signature = NDArray[np.uint8]

PAIR_WORDS, OPENING_WORDS, CLOSING_WORDS, GRAM_CHARS = 700, 20, 60, 600
_LINE = "\1"  # starts each field: unlike a line end, it counts as a word
_NEWLINE = hash_of(_LINE)
_JOIN, _KEY, _SPREAD = 0x85EBCA6B, 0xC2B2AE35, 0x9E3779B1

# The kinds of hash. WORDS and PAIRS are of the subject, then the text. FIELDS are the words in a header,
# link or attachment name, keyed by which it is.
WORDS, PAIRS, SUBJECT_WORDS, SUBJECT_PAIRS, GRAMS, FIELDS, MARKUP = _KINDS = range(7)


class Hashes(NamedTuple):
    values: Ids  # each word's, each pair's, the grams and the fields
    spans: NDArray[np.int64]  # for each kind, where it starts and ends among them


class Run(NamedTuple):
    kind: int
    most: int = 0  # the first so many, or the last if it is negative, or else all


class Family(NamedTuple):
    name: str
    version: int  # raise it when its ids change: settled mail, which has no text, then loses this family
    bits: int
    importance: float
    runs: tuple[Run, ...]

    @property
    def key(self) -> int:
        return zlib.crc32(f"{self.name} {self.version} {self.bits}".encode())


FAMILIES = (  # words and pairs come first, since near-copies and neighbours rest on them
    Family("word", 1, 19, 1.4, (Run(WORDS),)),
    Family("pair", 1, 21, 1.0, (Run(PAIRS, PAIR_WORDS),)),
    Family("gram", 1, 19, 1.0, (Run(GRAMS),)),
    Family("field", 1, 19, 1.4, (Run(FIELDS),)),
    Family("subject", 1, 17, 1.0, (Run(SUBJECT_WORDS), Run(SUBJECT_PAIRS))),
    Family("opening", 1, 17, 1.0, (Run(WORDS, OPENING_WORDS), Run(PAIRS, OPENING_WORDS))),
    Family("closing", 1, 17, 1.0, (Run(WORDS, -CLOSING_WORDS), Run(PAIRS, -CLOSING_WORDS))),
    Family("markup", 1, 17, 1.0, (Run(MARKUP),)),
)
FAMILY_STARTS = np.cumsum([0, *(1 << family.bits for family in FAMILIES)]).astype(np.uint32)
FEATURES = int(FAMILY_STARTS[-1])
_NONE = np.empty(0, np.uint32)
_STRETCHES = [(one.bits, int(first)) for one, first in zip(FAMILIES, FAMILY_STARTS, strict=False)]
_RUNS = np.array([(*run, *at) for one, at in zip(FAMILIES, _STRETCHES, strict=True) for run in one.runs])
_MOST_REPEATED = sum(abs(run.most) for family in FAMILIES for run in family.runs)

SIGNATURE_BYTES = 64
_WORD_CUTS = np.linspace(0, FAMILY_STARTS[1], 24, endpoint=False)
_PAIR_CUTS = np.linspace(
    FAMILY_STARTS[1], FAMILY_STARTS[2], SIGNATURE_BYTES - len(_WORD_CUTS), endpoint=False
)
_CUTS = np.concatenate((_WORD_CUTS, _PAIR_CUTS)).astype(np.uint32)


class Vector:
    """Word counts, as the sorted ids of a message's features, each as often as it occurs."""

    def __init__(self, occurrences: Ids) -> None:
        ids, starts = np.empty(len(occurrences), np.uint32), np.empty(len(FAMILY_STARTS), np.int64)
        self.occurrences, self.family_starts = occurrences, starts
        self.ids: Ids = ids[: _distinct(occurrences, FAMILY_STARTS, ids, starts)]
        self.wording = ids[: starts.item(2)]  # words and pairs: what a near-copy shares
        # A min-hash: two messages agree on a byte about as often as they share a word or pair.
        self.signature: Signature = np.empty(SIGNATURE_BYTES, np.uint8)
        _sign(self.wording, _CUTS, self.signature)

    @property
    def words(self) -> Ids:
        return self.ids[: self.family_starts.item(1)]

    @property
    def counts(self) -> NDArray[np.intp]:
        return self.occurrences.searchsorted(self.ids, "right") - self.occurrences.searchsorted(self.ids)

    def pack(self) -> bytes:
        """For each family: its key, how many ids it has here, and those, counted from its own start."""
        numbers: list[int] = []
        spans = pairwise(self.family_starts.tolist())
        for family, first, (start, end) in zip(FAMILIES, FAMILY_STARTS, spans, strict=False):
            numbers += [family.key, end - start, *(self.ids[start:end] - first).tolist()]
        return np.array(numbers, "<u4").tobytes()

    @classmethod
    def unpack(cls, packed: bytes) -> "Vector":
        """A family that is new, or has changed since, stays empty. Damage gives odd ids, never an error."""
        numbers, stored = np.frombuffer(packed, "<u4", len(packed) // 4), {}
        while len(numbers) > 1:
            key, size = numbers[:2].tolist()
            stored[key], numbers = numbers[2 : 2 + size], numbers[2 + size :]
        families = zip(FAMILIES, FAMILY_STARTS, strict=False)
        runs = [stored.get(one.key, _NONE) % 2**one.bits + first for one, first in families]
        return cls(np.sort(np.concatenate(runs)))


@kernel
def _distinct(occurrences: U32, firsts: U32, ids: U32Out, starts: I64Out) -> int:
    count, last, place = 0, -1, 0
    for at in range(len(occurrences)):
        ids[count] = occurrences[at]
        count += occurrences[at] != last
        last = occurrences[at]
    for family in range(len(firsts)):
        starts[family] = place = seek(ids[:count], place, firsts[family])
    return count


@kernel
def _sign(wording: U32, cuts: U32, signature: U8Out) -> None:
    place = 0
    for at in range(len(cuts)):
        place = seek(wording, place, cuts[at])
        signature[at] = (wording[place % len(wording)] if len(wording) else cuts[at]) & 0xFF


def vectorise(subject: str = "", text: str = "", fields: Sequence[str] = (), markup: str = "") -> Vector:
    """Each of `fields` is a one-word name, then its value."""
    ids = _ids(*_hash(subject, text, fields, markup)[0])
    ids.sort()
    return Vector(ids)


def _hash(
    subject: str, text: str, fields: Sequence[str], markup: str
) -> tuple[Hashes, NDArray[np.intp], Ids]:
    """Also the offset and hash of every word, in all four."""
    if (lines := _LINE.join(fields)).count(_LINE) >= len(fields):  # or a value could pose as another field
        lines = _LINE.join([field.replace(_LINE, " ") for field in fields])
    codes, starts, words = hash_words(f" {subject} {text} {_LINE}{lines} {markup} ")
    values, spans = np.empty(3 * len(words) + GRAM_CHARS, np.uint32), np.empty(2 * len(_KINDS), np.int64)
    _hash_kinds(codes, VALUES, starts, words, len(subject), len(text), len(lines), values, spans)
    return Hashes(values, spans), starts, words


@kernel
def _hash_kinds(
    codes: U32,
    code_values: U32,
    starts: I64,
    words: U32,
    subject_chars: int,
    text_chars: int,
    field_chars: int,
    values: U32Out,
    spans: I64Out,
) -> None:
    text_end = subject_chars + text_chars + 1
    in_subject, in_text = _count_below(starts, subject_chars), _count_below(starts, text_end)
    in_fields = _count_below(starts, text_end + field_chars + 2)
    pairs = len(words)
    grams = pairs + max(len(words) - 1, 0)
    fields = grams + max(min(text_end + 2, GRAM_CHARS, len(codes)) - GRAM, 0)
    end = fields + max(in_fields - in_text - 2, 0)
    _words_and_pairs(words, values)
    hash_grams(codes, code_values, values[grams:fields])
    _key_by_line(words[in_text:], values[fields:end])
    _set_span(spans, WORDS, 0, in_text)
    _set_span(spans, PAIRS, pairs, pairs + in_text - 1)
    _set_span(spans, SUBJECT_WORDS, 0, in_subject)
    _set_span(spans, SUBJECT_PAIRS, pairs, pairs + in_subject - 1)
    _set_span(spans, GRAMS, grams, fields)
    _set_span(spans, FIELDS, fields, end)
    _set_span(spans, MARKUP, pairs + in_fields, grams)


def _count_below(starts: I64, limit: int) -> int:
    count = 0
    for at in range(len(starts)):
        count += starts[at] < limit
    return count


def _set_span(spans: I64Out, kind: int, start: int, end: int) -> None:
    spans[2 * kind], spans[2 * kind + 1] = start, max(start, end)


def _span_of(spans: I64, kind: int, most: int) -> tuple[int, int]:
    start, end = spans[2 * kind], spans[2 * kind + 1]
    return max(start, end + most) if most < 0 else start, min(end, start + most) if most > 0 else end


def _words_and_pairs(words: U32, values: U32Out) -> None:
    pairs = values[len(words) :]
    for at in range(len(words)):
        values[at] = words[at]
    for at in range(len(words) - 1):
        pairs[at] = (words[at] * _JOIN + words[at + 1]) & HASH_MASK


def _key_by_line(words: U32, keyed: U32Out) -> None:
    """Each word with the next but one, since punctuation lies between, and the first of their line."""
    key = 0
    for at in range(len(keyed)):
        if words[at] == _NEWLINE or not at:
            key = words[at + 1] * _KEY & HASH_MASK
        keyed[at] = (key + words[at] * _JOIN + words[at + 2]) & HASH_MASK


def _ids(values: Ids, spans: NDArray[np.int64]) -> Ids:
    ids = np.empty(len(values) + _MOST_REPEATED, np.uint32)
    return ids[: _spread_runs(values, spans, _RUNS, ids)].copy()


@kernel
def _spread_runs(values: U32, spans: I64, runs: I64, ids: U32Out) -> int:
    count = 0
    for at in range(0, len(runs), 4):
        start, end = _span_of(spans, runs[at], runs[at + 1])
        _spread(values[start:end], runs[at + 2], runs[at + 3], ids[count:])
        count += end - start
    return count


def _spread(hashes: U32, bits: int, first: int, ids: U32Out) -> None:
    """Turns hashes into ids of one family."""
    for at in range(len(hashes)):
        ids[at] = ((hashes[at] * _SPREAD & HASH_MASK) >> 32 - bits) + first


class Located(NamedTuple):
    """Where a message's features come from. Its words are numbered through all its texts."""

    ids: Ids  # of each occurrence of a feature
    words: Ids  # two rows: the first and the last word of each occurrence
    texts: NDArray[np.intp]  # of each word: 0 is the subject, 1 the text; then each field, then the markup


def locate_features(subject: str, text: str, fields: Sequence[str], markup: str) -> Located:
    """The features of `vectorise`. The families choose among the words' numbers as they do among hashes."""
    hashes, starts, words = _hash(subject, text, fields, markup)
    numbers, sizes = np.arange(len(words), dtype=np.uint32), np.diff(hashes.spans)[::2].tolist()
    in_text = sizes[WORDS]
    runs = [slice(*_span_of(hashes.spans, *run)) for family in FAMILIES for run in family.runs]
    ends = []
    for end in (0, 1):
        grams = starts[1:in_text].searchsorted(np.arange(sizes[GRAMS]) + 1 + end, "right").astype(np.uint32)
        places = np.concatenate((numbers, numbers[:-1] + end, grams, numbers[in_text:]))
        ends.append(np.concatenate([places[run] for run in runs]))
    texts = (numbers >= sizes[SUBJECT_WORDS]) + np.cumsum((words == _NEWLINE) & (numbers >= in_text))
    texts[len(words) - 1 - sizes[MARKUP] if sizes[MARKUP] else len(words) :] = 2 + len(fields)
    return Located(_ids(*hashes), np.array(ends), texts)


def ids_in_order(text: str) -> tuple[NDArray[np.intp], Ids, Ids]:
    """Each word's offset and id, and the id of each pair."""
    _, starts, words = hash_words(f" {text} ")
    ids = np.empty(max(2 * len(words) - 1, 0), np.uint32)
    _spread_in_order(words, *_STRETCHES[0], *_STRETCHES[1], ids)
    return starts, ids[: len(words)], ids[len(words) :]


@kernel
def _spread_in_order(words: U32, bits: int, first: int, pair_bits: int, first_pair: int, ids: U32Out) -> None:
    _words_and_pairs(words, ids)
    _spread(words, bits, first, ids)
    _spread(ids[len(words) :], pair_bits, first_pair, ids[len(words) :])


def locate_words(text: str) -> list[tuple[int, str, int]]:
    """Each word's offset, spelling and id, to explain a verdict: an id cannot be turned back into a word."""
    starts, ids, _ = ids_in_order(text)
    offsets = starts.tolist()
    ends = [*offsets[1:], len(text)]
    return [
        (at, text[at:end].rstrip(), word) for at, end, word in zip(offsets, ends, ids.tolist(), strict=False)
    ]
