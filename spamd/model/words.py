"""Text to hashed words, with no Python loop per word.

A word is a run of letters and digits, one punctuation mark, or one character of a script that is
written without spaces, where pairs then stand in for words.
"""

import hashlib
import unicodedata

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.uint32]

MAX_CHARS = 2**14

# A word's hash is a polynomial in its characters' values, so one prefix sum gives every word's.
_BASE = 0x01000193
_POWERS = np.cumprod(np.full(MAX_CHARS, _BASE, np.uint32), dtype=np.uint32)
INVERSES = np.cumprod(np.full(MAX_CHARS, pow(_BASE, -1, 2**32), np.uint32), dtype=np.uint32)

_KIND_BITS, _LETTER_BIT = np.array(3, np.uint32), np.array(1, np.uint8)  # of a character's value
_LOOK_ALIKES = str.maketrans("авекмнорстухіјѕԁԛԝαβεικνορτυχı", "abekmhopctyxijsdqwabeikvoptuxi")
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
