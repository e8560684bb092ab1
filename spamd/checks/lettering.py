"""Writing that is meant to get past a filter, or that no person chose."""

import re

_STYLED = re.compile("[\U0001d400-\U0001d7ff\u24b6-\u24e9\U0001f130-\U0001f169\u1d00-\u1d22]")
_INVISIBLE = "\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef"
_BROKEN_WORD = re.compile(f"[A-Za-z][{_INVISIBLE}]++[A-Za-z]")
# Only letters that pass for Latin ones: a unit such as the ohm is honestly written beside them.
_TWINS = "аеорсухіјѕԁӏԛԝһАВЕКМНОРСТХІЈЅοινρΑΒΕΖΗΙΚΜΝΟΡΤΥΧօոսᎠ-Ᏼꓐ-ꓳ"
_TWIN = re.compile(f"[{_TWINS}](?:(?<=[A-Za-z].)|(?=[A-Za-z]))")
_FOREIGN_WORD = re.compile("[бгджзилпфцчшщыьэюяδζηθλξπςσφψω]{2}")

_ONE_SOUND = re.compile(r"t?sch|ght|[cgpstwz]h|[csrt]z|ck|n[dgkt]|s[pt]|mc|([^aeiou])\1")
_UNSPEAKABLE = re.compile(r"[b-df-hj-np-tv-xz]{5}|q[b-df-hj-kmnpv-z]|[b-df-hj-np-tv-xz]{3}[jqxz]")
_SHUFFLED = re.compile(r"[a-z][0-9]++[a-z]++[0-9]++[a-z]|[0-9][a-z]{1,3}+[0-9]++[a-z]++[0-9]")
_ODD_CASE = re.compile(r"[a-z][A-Z]{1,4}+[a-z]{1,2}+[A-Z]{1,4}+[a-z]?+[A-Z]|[a-z][A-Z]{2,4}+[a-z]{1,2}+[A-Z]")
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{4}|q[^u]")
LEAST_RANDOM = 6  # letters; shorter words may be initials


def disguise_in(text: str) -> str:
    """What is wrong with its letters; empty if nothing is."""
    if text.isascii():
        return ""
    if _BROKEN_WORD.search(text):
        return "invisible characters inside its words"
    return "letters of another alphabet inside its words" if mixed_letters(text) else ""


def mixed_letters(text: str) -> int:
    """None are counted in text that is really in that alphabet, where a slip of the keyboard is common."""
    return 0 if not (count := len(_TWIN.findall(text))) or _FOREIGN_WORD.search(text) else count


def is_styled(text: str) -> bool:
    """With mathematical or circled signs for letters."""
    return not text.isascii() and len(_STYLED.findall(text)) >= 3


def is_random(word: str) -> bool:
    """Made by a program: nobody could say it, or its digits or capitals are strewn among its letters."""
    if len(word) < LEAST_RANDOM:
        return False
    small = word.lower()
    if (small != word and _ODD_CASE.search(word)) or (not small.isalpha() and _SHUFFLED.search(small)):
        return True
    return bool(_CONSONANTS.search(small) and _UNSPEAKABLE.search(_ONE_SOUND.sub("n", small)))
