"""Text to hashed words, with no Python loop per word.

A word is a run of letters and digits, one punctuation mark, or one character of a script that is
written without spaces, where pairs then stand in for words.
"""

import hashlib
import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from spamd.model.folding import FIRST_EVERYDAY, LAST_EVERYDAY, fold, unmix

Ids = NDArray[np.uint32]

MAX_CHARS = 2**14

# A word's hash is a polynomial in its characters' values, so one prefix sum gives every word's.
_BASE = 0x01000193
_POWERS = np.cumprod(np.full(MAX_CHARS, _BASE, np.uint32), dtype=np.uint32)
INVERSES = np.cumprod(np.full(MAX_CHARS, pow(_BASE, -1, 2**32), np.uint32), dtype=np.uint32)

_KIND_BITS, _LETTER_BIT = np.array(3, np.uint32), np.array(1, np.uint8)  # of a character's value
# U+FFFD with the punctuation and stray letters that follow it, which are alike in all unreadable text.
_UNREADABLE = re.compile(r"\ufffd(?:[^\w\x01]|\w{1,2}(?=\ufffd))*")
_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def hash_words(text: str) -> tuple[Ids, NDArray[np.intp], Ids]:
    """The prefix sums, and each word's offset less one and its hash. The text is between spaces."""
    values = _values(text[:MAX_CHARS])
    kinds = (values & _KIND_BITS).astype(np.uint8)
    ends_gap = kinds[1:] > (kinds[:-1] & _LETTER_BIT)  # the next character starts a word
    ends_gap[-1] = True
    before = ends_gap.nonzero()[0]
    values *= _POWERS[: len(values)]
    sums = np.add.accumulate(values, dtype=np.uint32)
    edge_sums, before = sums.take(before), before[:-1]
    return sums, before, (edge_sums[1:] - edge_sums[:-1]) * INVERSES.take(before)


def _values(text: str) -> Ids:
    if text.isascii():
        return _VALUES.take(np.frombuffer(text.encode(), np.uint8))
    if "\ufffd" in text:
        text = _UNREADABLE.sub(lambda found: " " * len(found[0]), text)
    codes = _codes(text)
    if _mixes_alphabets(codes):
        codes = _codes(unmix(text))
    codes = codes.astype(np.intp)
    is_known = _KNOWN.take(codes)
    if not is_known.all():
        _learn_characters(set(codes[~is_known].tolist()))
    return _VALUES.take(codes)


def _codes(text: str) -> NDArray[np.integer]:
    return np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")


def _mixes_alphabets(codes: NDArray[np.integer]) -> bool:
    """Whether a letter from a to z touches one of an everyday alphabet."""
    is_everyday = codes - FIRST_EVERYDAY <= LAST_EVERYDAY - FIRST_EVERYDAY
    if not is_everyday.any():
        return False
    is_latin = (codes | 32) - ord("a") < 26
    return bool((is_everyday[1:] & is_latin[:-1]).any() or (is_everyday[:-1] & is_latin[1:]).any())


def _learn_characters(codes: set[int]) -> None:
    for code in codes:
        _VALUES[code], _KNOWN[code] = _value(chr(code)), True


def _value(char: str) -> int:
    """0 for a space, odd for a letter or digit, even for a character that is a word by itself."""
    if char.isspace():
        return 0
    char = fold(char)
    is_letter = unicodedata.category(char)[0] in "LNM"
    joins = is_letter and not unicodedata.name(char, "").startswith(_WITHOUT_SPACES)
    return int.from_bytes(hashlib.sha256(char.encode()).digest()[:4]) & ~3 | (1 if joins else 2)


# Filled in as characters are met, since all of Unicode would take a second at every start.
_VALUES = np.zeros(0x110000, np.uint32)
_KNOWN = np.zeros(0x110000, bool)
_learn_characters(set(range(128)))
