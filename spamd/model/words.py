"""Text to hashed words.

A word is a run of letters and digits, one punctuation mark, or one character of a script that is
written without spaces, where pairs then stand in for words.
"""

import hashlib
import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import U8, U32, I64Out, U32Out
from spamd.model import kernel
from spamd.model.folding import FIRST_EVERYDAY, LAST_EVERYDAY, fold, unmix

Ids = NDArray[np.uint32]

MAX_CHARS = 2**14

HASH_MASK = 2**32 - 1
GRAM = 4  # characters

_BASE = 0x01000193  # a word's hash is a polynomial in its characters' values
_KIND_BITS, _LETTER_BIT = 3, 1  # of a character's value
# U+FFFD with the punctuation and stray letters that follow it, which are alike in all unreadable text.
_UNREADABLE = re.compile(r"\ufffd(?:[^\w\x01]|\w{1,2}(?=\ufffd))*")
_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def hash_words(text: str) -> tuple[bytes, NDArray[np.int64], Ids]:
    """The characters as they were read, and each word's offset less one and its hash.

    The text is between spaces.
    """
    codes = _codes(text := text[:MAX_CHARS])
    offsets, hashes = np.empty(len(text), np.int64), np.empty(len(text), np.uint32)
    count = _hash_words(codes, VALUES, offsets, hashes)
    return codes, offsets[:count], hashes[1 : count + 1]


@kernel
def _hash_words(codes: U32, values: U32, offsets: I64Out, hashes: U32Out) -> int:
    """It writes at every character, which costs less than a branch at every word. Hashes start at 1."""
    count = total = power = 0
    previous = values[codes[0]]
    for at in range(1, len(codes) - 1):
        value = values[codes[at]]
        goes_on = int(value & _KIND_BITS <= previous & _LETTER_BIT)
        offsets[count] = at - 1
        count += 1 - goes_on
        power = (power & -goes_on | 1 - goes_on) * _BASE & HASH_MASK
        total = ((total & -goes_on) + value * power) & HASH_MASK
        hashes[count], previous = total, value
    return count


def hash_grams(codes: U32, values: U32, grams: U32Out) -> None:
    """Of each run of GRAM among the characters of `hash_words`, after the first."""
    for at in range(len(grams)):
        total = 0
        for place in range(GRAM):
            total = (total + values[codes[at + GRAM - place]]) * _BASE & HASH_MASK
        grams[at] = total


def hash_of(char: str) -> int:
    """As a word by itself."""
    return _value(char) * _BASE & HASH_MASK


def _codes(text: str) -> bytes:
    if "\ufffd" in text:
        text = _UNREADABLE.sub(lambda found: " " * len(found[0]), text)
    codes = text.encode("utf-32-le", "replace")
    if not text.isascii():
        if _mixes_alphabets(codes):
            codes = unmix(text).encode("utf-32-le", "replace")
        if _has_unknown(codes, _KNOWN):
            numbers = np.frombuffer(codes, np.uint32)
            _learn_characters(set(numbers[~_KNOWN.take(numbers)].tolist()))
    return codes


@kernel
def _mixes_alphabets(codes: U32) -> int:
    """Whether a letter from a to z touches one of an everyday alphabet."""
    for at in range(len(codes)):
        if FIRST_EVERYDAY <= codes[at] <= LAST_EVERYDAY and (
            _is_latin(codes[max(at - 1, 0)]) or _is_latin(codes[min(at + 1, len(codes) - 1)])
        ):
            return 1
    return 0


def _is_latin(code: int) -> bool:
    return 0x61 <= code | 0x20 <= 0x7A


@kernel
def _has_unknown(codes: U32, known: U8) -> int:
    for at in range(len(codes)):
        if not known[codes[at]]:
            return 1
    return 0


def _learn_characters(codes: set[int]) -> None:
    for code in codes:
        VALUES[code], _KNOWN[code] = _value(chr(code)), True


def _value(char: str) -> int:
    """0 for a space, odd for a letter or digit, even for a character that is a word by itself."""
    if char.isspace():
        return 0
    char = fold(char)
    is_letter = unicodedata.category(char)[0] in "LNM"
    joins = is_letter and not unicodedata.name(char, "").startswith(_WITHOUT_SPACES)
    return int.from_bytes(hashlib.sha256(char.encode()).digest()[:4]) & ~3 | (1 if joins else 2)


# Filled in as characters are met, since all of Unicode would take a second at every start.
VALUES = np.zeros(0x110000, np.uint32)
_KNOWN = np.zeros(0x110000, bool)
_learn_characters(set(range(128)))
