"""One plain character for those that look alike: other cases, accents, styles and alphabets.

It goes by Unicode's decompositions, its names, and its confusables (UTS 39).
"""

import re
import unicodedata
from functools import cache

FIRST_EVERYDAY, LAST_EVERYDAY = 0x386, 0x587  # Greek, Cyrillic and Armenian

# Honest text is written in these alphabets, so their letters follow the confusables only in a word that
# mixes them with Latin ones. Elsewhere they fold as below, which the ids of settled mail depend on.
_EVERYDAY = re.compile("[\u0386-\u045f\u0531-\u0587\u10a0-\u10ff]")
_EVERYDAY_TWINS = str.maketrans("авекмнорстухіјѕαβεικνορτυχ", "abekmhopctyxijsabeikvoptux")
_SMALL_CAPITAL_F = str.maketrans("ғ", "f")  # most fonts lack the real one, so this is written for it
_MIXED_WORD = re.compile(rf"\b(?=\w*?[A-Za-z])(?=\w*?{_EVERYDAY.pattern})\w++")

_STYLED_LATIN = re.compile(
    r"(?:(?:NEGATIVE |CIRCLED |SQUARED |CROSSED |PARENTHESIZED )*LATIN|MODIFIER|REGIONAL INDICATOR SYMBOL)"
    r"(?: SMALL| CAPITAL| LETTER| SCRIPT| DOTLESS| BARRED| OPEN| INSULAR)+ ([A-Z])(?: BAR| WITH .*)?"
)
_STYLED_DIGIT = re.compile(r".*CIRCLED .*DIGIT \w+")


def fold(char: str) -> str:
    plain = "".join(part for part in unicodedata.normalize("NFKD", char) if not "\u0300" <= part <= "\u036f")
    char = plain if len(plain) == 1 else char
    small = char.lower()[0]
    if small.isascii() or _EVERYDAY.match(small):
        return small.translate(_EVERYDAY_TWINS)
    # Both cases get one answer, so that an honest word stays one word.
    twin = _by_name(small) or _latin_twin(small) or _latin_twin(small.upper()[0])
    return twin or small.translate(_SMALL_CAPITAL_F)


def unmix(text: str) -> str:
    """Spells in Latin each word that mixes it with an everyday alphabet. The length stays."""
    return _MIXED_WORD.sub(lambda word: _EVERYDAY.sub(lambda found: _among_latin(found[0]), word[0]), text)


@cache
def _among_latin(char: str) -> str:
    return char if char.islower() and fold(char).isascii() else _latin_twin(char) or char


def _latin_twin(char: str) -> str:
    """The letter from a to z that this one is mistaken for, if any. Scripts unlike Latin are left alone."""
    is_caseless = unicodedata.name(char, "").startswith(("LISU", "CANADIAN"))
    if not (is_caseless or unicodedata.category(char) in ("Lu", "Ll")):
        return ""
    from confusable_homoglyphs.confusables import confusables_data  # 20 ms and 8 MB, so only when needed

    for twin in (entry["c"] for entry in confusables_data.get(char, ())):
        if twin == "l" and not char.islower():
            return "i"  # Unicode files a capital I under l
        if len(twin) == 1 and (letter := twin.lower() if twin.isascii() else _by_name(twin)).isalpha():
            return letter
    return ""


def _by_name(char: str) -> str:
    name = unicodedata.name(char, "")
    if styled := _STYLED_LATIN.fullmatch(name):
        return styled[1].lower()
    return str(unicodedata.digit(char, "")) if _STYLED_DIGIT.fullmatch(name) else ""
