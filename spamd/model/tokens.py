"""Text to a hashed word-count vector.

Each family of features has its own stretch of the ids, so a sorted vector lists them one after the other.
"""

import zlib
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import I64, U32, U32Out
from spamd.model import kernel
from spamd.model.words import HASH_MASK, Ids, hash_grams, hash_of, hash_words

Signature = NDArray[np.uint8]

PAIR_WORDS, OPENING_WORDS, CLOSING_WORDS, GRAM_CHARS = 700, 20, 60, 600
_LINE = "\1"  # starts each field: unlike a line end, it counts as a word
_NEWLINE = hash_of(_LINE)
_JOIN, _KEY, _SPREAD = 0x85EBCA6B, 0xC2B2AE35, 0x9E3779B1


class Hashes(NamedTuple):
    words: Ids  # of the subject, then the text
    pairs: Ids
    in_subject: int  # how many of the words
    grams: Ids
    fields: Ids  # words in a header, link or attachment name, keyed by which it is
    markup: Ids


class Family(NamedTuple):
    name: str
    version: int  # raise it when its ids change: settled mail, which has no text, then loses this family
    bits: int
    importance: float
    choose: Callable[[Hashes], tuple[Ids, ...]]

    @property
    def key(self) -> int:
        return zlib.crc32(f"{self.name} {self.version} {self.bits}".encode())


FAMILIES = (  # words and pairs come first, since near-copies and neighbours rest on them
    Family("word", 1, 19, 1.4, lambda h: (h.words,)),
    Family("pair", 1, 21, 1.0, lambda h: (h.pairs[:PAIR_WORDS],)),
    Family("gram", 1, 19, 1.0, lambda h: (h.grams,)),
    Family("field", 1, 19, 1.4, lambda h: (h.fields,)),
    Family("subject", 1, 17, 1.0, lambda h: (h.words[: h.in_subject], h.pairs[: max(h.in_subject - 1, 0)])),
    Family("opening", 1, 17, 1.0, lambda h: (h.words[:OPENING_WORDS], h.pairs[:OPENING_WORDS])),
    Family("closing", 1, 17, 1.0, lambda h: (h.words[-CLOSING_WORDS:], h.pairs[-CLOSING_WORDS:])),
    Family("markup", 1, 17, 1.0, lambda h: (h.markup,)),
)
FAMILY_STARTS = np.cumsum([0, *(1 << family.bits for family in FAMILIES)]).astype(np.uint32)
FEATURES = int(FAMILY_STARTS[-1])
_SHIFTS = np.array([32 - family.bits for family in FAMILIES], np.uint32)
_NONE = np.empty(0, np.uint32)
_RUNS = [len(family.choose(Hashes(_NONE, _NONE, 0, _NONE, _NONE, _NONE))) for family in FAMILIES]
_RUN_SHIFTS, _RUN_STARTS = _SHIFTS.repeat(_RUNS), FAMILY_STARTS[:-1].repeat(_RUNS)

SIGNATURE_BYTES = 64
_WORD_CUTS = np.linspace(0, FAMILY_STARTS[1], 24, endpoint=False)
_PAIR_CUTS = np.linspace(
    FAMILY_STARTS[1], FAMILY_STARTS[2], SIGNATURE_BYTES - len(_WORD_CUTS), endpoint=False
)
_CUTS = np.concatenate((_WORD_CUTS, _PAIR_CUTS)).astype(np.uint32)


class Vector:
    """Word counts, as the sorted ids of a message's features, each as often as it occurs."""

    def __init__(self, occurrences: Ids) -> None:
        self.occurrences = occurrences
        ids = np.empty(len(occurrences), np.uint32)
        self.ids: Ids = ids[: _distinct(occurrences, ids)]
        self.family_starts = self.ids.searchsorted(FAMILY_STARTS)
        self.wording = self.ids[: self.family_starts[2]]  # words and pairs: what a near-copy shares
        self._signature: Signature | None = None

    @property
    def words(self) -> Ids:
        return self.ids[: self.family_starts[1]]

    @property
    def signature(self) -> Signature:
        """A min-hash: two messages agree on a byte about as often as they share a word or pair."""
        if self._signature is None:
            wording = self.wording if len(self.wording) else _CUTS
            self._signature = wording.take(wording.searchsorted(_CUTS), mode="wrap").astype(np.uint8)
        return self._signature

    @property
    def counts(self) -> NDArray[np.intp]:
        return self.occurrences.searchsorted(self.ids, "right") - self.occurrences.searchsorted(self.ids)

    def pack(self) -> bytes:
        """For each family: its key, how many ids it has here, and those, counted from its own start."""
        numbers: list[int] = []
        spans = pairwise(self.family_starts)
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
def _distinct(occurrences: U32, ids: U32Out) -> int:
    count, last = 0, -1
    for at in range(len(occurrences)):
        ids[count] = occurrences[at]
        count += occurrences[at] != last
        last = occurrences[at]
    return count


def vectorise(subject: str = "", text: str = "", fields: Sequence[str] = (), markup: str = "") -> Vector:
    """Each of `fields` is a one-word name, then its value."""
    ids = _ids(_hash(subject, text, fields, markup)[0])
    ids.sort()
    return Vector(ids)


def _hash(
    subject: str, text: str, fields: Sequence[str], markup: str
) -> tuple[Hashes, NDArray[np.intp], Ids]:
    """Also the offset and hash of every word, in all four."""
    if (lines := _LINE.join(fields)).count(_LINE) >= len(fields):  # or a value could pose as another field
        lines = _LINE.join([field.replace(_LINE, " ") for field in fields])
    codes, starts, words = hash_words(f" {subject} {text} {_LINE}{lines} {markup} ")
    text_end = len(subject) + len(text) + 1
    borders = len(subject), text_end, text_end + len(lines) + 2
    in_subject, in_text, in_fields = starts.searchsorted(borders).tolist()
    pairs, grams = _pairs(words), hash_grams(codes, min(text_end + 2, GRAM_CHARS))
    keyed = np.empty(max(in_fields - in_text - 2, 0), np.uint32)
    _key_by_line(words[in_text:], keyed)
    text_pairs = pairs[: max(in_text - 1, 0)]
    return Hashes(words[:in_text], text_pairs, in_subject, grams, keyed, pairs[in_fields:]), starts, words


def _ids(hashes: Hashes) -> Ids:
    runs = [run for family in FAMILIES for run in family.choose(hashes)]
    ids = np.concatenate(runs)
    _spread(ids, np.fromiter(map(len, runs), np.int64, len(runs)), _RUN_SHIFTS, _RUN_STARTS)
    return ids


@kernel
def _spread(hashes: U32Out, sizes: I64, shifts: U32, firsts: U32) -> None:
    """Turns each run of hashes into ids of its family."""
    start = 0
    for number in range(len(sizes)):
        run, shift, first = hashes[start : start + sizes[number]], shifts[number], firsts[number]
        for at in range(len(run)):
            run[at] = ((run[at] * _SPREAD & HASH_MASK) >> shift) + first
        start += len(run)


def _pairs(words: Ids) -> Ids:
    return words[:-1] * _JOIN + words[1:]


@kernel
def _key_by_line(words: U32, keyed: U32Out) -> None:
    """Each word with the next but one, since punctuation lies between, and the first of their line."""
    key = 0
    for at in range(len(keyed)):
        if words[at] == _NEWLINE or not at:
            key = words[at + 1] * _KEY & HASH_MASK
        keyed[at] = (key + words[at] * _JOIN + words[at + 2]) & HASH_MASK


class Located(NamedTuple):
    """Where a message's features come from. Its words are numbered through all its texts."""

    ids: Ids  # of each occurrence of a feature
    words: Ids  # two rows: the first and the last word of each occurrence
    texts: NDArray[np.intp]  # of each word: 0 is the subject, 1 the text; then each field, then the markup


def locate_features(subject: str, text: str, fields: Sequence[str], markup: str) -> Located:
    """The features of `vectorise`. The families choose among the words' numbers as they do among hashes."""
    hashes, starts, words = _hash(subject, text, fields, markup)
    numbers, in_text = np.arange(len(words), dtype=np.uint32), len(hashes.words)
    in_fields = len(words) - 1 - len(hashes.markup) if len(hashes.markup) else len(words)
    ends = []
    for end in (0, 1):
        grams = starts[1:in_text].searchsorted(np.arange(len(hashes.grams)) + 1 + end, "right")
        places = Hashes(
            numbers[:in_text],
            numbers[end:][: len(hashes.pairs)],
            hashes.in_subject,
            grams.astype(np.uint32),
            numbers[in_text:][: len(hashes.fields)],
            numbers[in_fields:][: len(hashes.markup)],
        )
        ends.append(np.concatenate([run for family in FAMILIES for run in family.choose(places)]))
    texts = (numbers >= hashes.in_subject) + np.cumsum((words == _NEWLINE) & (numbers >= in_text))
    texts[in_fields:] = 2 + len(fields)
    return Located(_ids(hashes), np.array(ends), texts)


def ids_in_order(text: str) -> tuple[NDArray[np.intp], Ids, Ids]:
    """Each word's offset and id, and the id of each pair."""
    _, starts, words = hash_words(f" {text} ")
    ids = np.concatenate((words, _pairs(words)))
    _spread(ids, np.array([len(words), len(ids) - len(words)], np.int64), _SHIFTS, FAMILY_STARTS)
    return starts, ids[: len(words)], ids[len(words) :]


def locate_words(text: str) -> list[tuple[int, str, int]]:
    """Each word's offset, spelling and id, to explain a verdict: an id cannot be turned back into a word."""
    starts, ids, _ = ids_in_order(text)
    offsets = starts.tolist()
    ends = [*offsets[1:], len(text)]
    return [
        (at, text[at:end].rstrip(), word) for at, end, word in zip(offsets, ends, ids.tolist(), strict=False)
    ]
