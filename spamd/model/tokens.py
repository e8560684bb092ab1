"""Text to a hashed word-count vector, with no Python loop per word.

A word is a run of letters and digits, one punctuation mark, or one character of a script that is
written without spaces, where pairs then stand in for words. Each family of features has its own
stretch of the ids, so a sorted vector lists the families one after the other.
"""

import hashlib
import unicodedata
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

VERSION = 1  # raise it when any feature's id changes: models are then rebuilt from the stored excerpts

Ids = NDArray[np.uint32]
Signature = NDArray[np.uint8]


class Family(IntEnum):
    WORD = 0
    PAIR = 1
    GRAM = 2  # four characters
    FIELD = 3  # words in a header, link or attachment name, keyed by which it is
    SUBJECT = 4
    OPENING = 5
    CLOSING = 6
    MARKUP = 7


_BITS = np.array([19, 21, 19, 19, 17, 17, 17, 17], np.uint32)
_SHIFTS = 32 - _BITS
FAMILY_STARTS = np.concatenate(([0], np.cumsum(1 << _BITS))).astype(np.uint32)
FEATURES = int(FAMILY_STARTS[-1])

SIGNATURE_BYTES = 64
_CUTS = np.concatenate(
    [
        np.linspace(FAMILY_STARTS[family], FAMILY_STARTS[family + 1], cuts, endpoint=False)
        for family, cuts in ((Family.WORD, 24), (Family.PAIR, SIGNATURE_BYTES - 24))
    ]
).astype(np.uint32)

MAX_CHARS = 2**14
PAIR_WORDS, OPENING_WORDS, CLOSING_WORDS, GRAM_CHARS = 700, 20, 60, 600
_GRAM = 4
_LINE = "\1"  # starts each line of the fields: unlike a line end, it counts as a word

# A word's hash is a polynomial in its characters' values, so one prefix sum gives every word's.
_BASE = 0x01000193
_POWERS = np.cumprod(np.full(MAX_CHARS, _BASE, np.uint32), dtype=np.uint32)
_INVERSES = np.cumprod(np.full(MAX_CHARS, pow(_BASE, -1, 2**32), np.uint32), dtype=np.uint32)
_JOIN, _KEY, _SPREAD = (np.array(odd, np.uint32) for odd in (0x85EBCA6B, 0xC2B2AE35, 0x9E3779B1))

_KIND_BITS, _LETTER_BIT = np.array(3, np.uint32), np.array(1, np.uint8)  # of a character's value
_LOOK_ALIKES = str.maketrans("авекмнорстухіјѕԁԛԝαβεικνορτυχı", "abekmhopctyxijsdqwabeikvoptuxi")
_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


class Vector:
    """Word counts, as the sorted ids of a message's features, each as often as it occurs."""

    def __init__(self, occurrences: Ids) -> None:
        self.occurrences = occurrences
        is_first = np.empty(len(occurrences), bool)
        is_first[:1] = True
        np.not_equal(occurrences[1:], occurrences[:-1], out=is_first[1:])
        self.ids: Ids = occurrences.compress(is_first)
        self.family_starts = self.ids.searchsorted(FAMILY_STARTS)
        self.wording = self.ids[: self.family_starts[Family.GRAM]]  # words and pairs: what a near-copy shares
        self._signature: Signature | None = None

    @property
    def words(self) -> Ids:
        return self.ids[: self.family_starts[Family.PAIR]]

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
        return np.append(np.uint32(VERSION), self.ids).astype("<u4").tobytes()

    @classmethod
    def unpack(cls, packed: bytes) -> "Vector | None":
        """None if another version of the tokenizer made it."""
        numbers = np.frombuffer(packed, "<u4")
        return cls(numbers[1:].astype(np.uint32)) if numbers[0] == VERSION else None


def vectorise(subject: str = "", text: str = "", fields: str = "", markup: str = "") -> Vector:
    whole = f" {subject} {text} {_LINE}{fields.replace(chr(10), _LINE)} {markup} "
    sums, starts, words = _hash_words(whole)
    text_end = len(subject) + len(text) + 1
    borders = len(subject), text_end, text_end + len(fields) + 2
    in_subject, in_text, in_fields = starts.searchsorted(borders).tolist()
    pairs = words[:-1] * _JOIN + words[1:]
    body, body_pairs = words[:in_text], pairs[: max(in_text - 1, 0)]
    gram_sums = sums[: min(text_end + 2, GRAM_CHARS)]
    grams = gram_sums[_GRAM:] - gram_sums[:-_GRAM]

    hashes = (
        body,
        body_pairs[:PAIR_WORDS],
        grams * _INVERSES[: len(grams)],
        _keyed_by_line(words[in_text:in_fields]),
        body[:in_subject],
        body_pairs[: max(in_subject - 1, 0)],
        body[:OPENING_WORDS],
        body_pairs[:OPENING_WORDS],
        body[-CLOSING_WORDS:],
        body_pairs[-CLOSING_WORDS:],
        pairs[in_fields:],
    )
    sizes = np.fromiter(map(len, hashes), np.intp, len(hashes))
    ids = np.concatenate(hashes)
    ids *= _SPREAD
    ids >>= _RUN_SHIFTS.repeat(sizes)
    ids += _RUN_STARTS.repeat(sizes)
    ids.sort()
    return Vector(ids)


_RUN_FAMILIES = [0, 1, 2, 3, 4, 4, 5, 5, 6, 6, 7]
_RUN_SHIFTS, _RUN_STARTS = _SHIFTS[_RUN_FAMILIES], FAMILY_STARTS[_RUN_FAMILIES]


def locate_words(text: str) -> list[tuple[int, str, int]]:
    """Each word's offset, spelling and id, to explain a verdict: an id cannot be turned back into a word."""
    _, starts, words = _hash_words(f" {text} ")
    ids = (words * _SPREAD) >> _SHIFTS[Family.WORD]
    offsets = starts.tolist()
    ends = [*offsets[1:], len(text)]
    return [
        (at, text[at:end].rstrip(), word) for at, end, word in zip(offsets, ends, ids.tolist(), strict=False)
    ]


def _hash_words(text: str) -> tuple[Ids, NDArray[np.intp], Ids]:
    """The prefix sums, and each word's offset less one and its hash. The text is between spaces."""
    values = _values(text[:MAX_CHARS])
    kinds = (values & _KIND_BITS).astype(np.uint8)
    ends_gap = kinds[1:] > (kinds[:-1] & _LETTER_BIT)  # the next character starts a word
    ends_gap[-1] = True
    before = ends_gap.nonzero()[0]
    values *= _POWERS[: len(values)]
    sums = np.add.accumulate(values, dtype=np.uint32)
    edge_sums, before = sums.take(before), before[:-1]
    return sums, before, (edge_sums[1:] - edge_sums[:-1]) * _INVERSES.take(before)


def _keyed_by_line(words: Ids) -> Ids:
    """Each word with the next but one, since punctuation lies between, and the first of their line."""
    line_start = np.maximum.accumulate((words[:-1] == _NEWLINE) * _PLACES[: len(words) - 1])
    keys = words[1:].take(line_start) * _KEY
    return keys[:-1] + words[:-2] * _JOIN + words[2:]


def _values(text: str) -> Ids:
    if text.isascii():
        return _VALUES.take(np.frombuffer(text.encode(), np.uint8))
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4").astype(np.intp)
    is_known = _KNOWN.take(codes)
    if not is_known.all():
        _learn_characters(set(codes[~is_known].tolist()))
    return _VALUES.take(codes)


def _learn_characters(codes: set[int]) -> None:
    for code in codes:
        _VALUES[code], _KNOWN[code] = _value(chr(code)), True


def _value(char: str) -> int:
    """0 for a space, odd for a letter or digit, even for a character that is a word by itself.

    Characters that look alike get one value: other cases, accents, styles and alphabets.
    """
    if char.isspace():
        return 0
    plain = "".join(part for part in unicodedata.normalize("NFKD", char) if not "\u0300" <= part <= "\u036f")
    char = (plain if len(plain) == 1 else char).lower()[0].translate(_LOOK_ALIKES)
    is_letter = unicodedata.category(char)[0] in "LNM"
    joins = is_letter and not unicodedata.name(char, "").startswith(_WITHOUT_SPACES)
    return int.from_bytes(hashlib.sha256(char.encode()).digest()[:4]) & ~3 | (1 if joins else 2)


# Filled in as characters are met, since all of Unicode would take a second at every start.
_VALUES = np.zeros(0x110000, np.uint32)
_KNOWN = np.zeros(0x110000, bool)
_learn_characters(set(range(128)))
_PLACES = np.arange(MAX_CHARS)
_NEWLINE = _hash_words(f" {_LINE} ")[2][0]
