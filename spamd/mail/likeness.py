"""One spelling for the domains, or the names, that a reader would take for each other (UTS 39, 4)."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from itertools import count

MAX_NAME_WORDS = 5

_PUNYCODE = re.compile(r"(?<![^.])xn--([a-z0-9-]{1,59})(?![^.])", re.IGNORECASE)
_ASCII_LETTER = re.compile("[A-Za-z]")
_LATIN_LETTER = re.compile(r"LATIN (?:SMALL |CAPITAL |LETTER |SCRIPT |DOTLESS )+([A-Z])(?: WITH .*)?")
_ASIDE = re.compile(r"\([^()]*\)|\[[^][]*\]|\s(?:via\s|[-|\u2013\u2014]\s).*", re.DOTALL)
_WORD = re.compile(r"[^\W_]+")
_UNSPACED_NAME = re.compile("[\u4e00-\u9fff]{2,4}|[\uac00-\ud7a3]{2,4}")  # Chinese, Japanese or Korean

_TITLES = """
    mr mrs ms miss mx dr prof professor sir rev jr sr ii iii phd md mba cpa esq ceo cfo coo cto president
    herr frau ing dipl mme mlle sra dra dott
"""
_NOT_NAMES = """
    the of and for from your our my no not reply noreply team support service services customer customers care
    help helpdesk desk info information admin administrator account accounts accounting billing sales payable
    marketing news newsletter notification notifications alert alerts update updates mail email mailer daemon
    delivery system subsystem security office department dept human resources payroll hr staff group list
    center centre club shop store online order orders bank school university college company inc ltd llc gmbh
    corp robot bot test user contact us web webmaster postmaster technical tech client clients member members
    kundenservice kundendienst equipe equipo servicio atendimento soporte suporte servizio clienti cliente
"""


def plain(text: str) -> str:
    """In lower case and with no accents, and with a Latin letter for each one that is drawn like it."""
    if text.isascii():
        return text.lower()
    if not _ASCII_LETTER.search(text):  # a name in another alphabet is one name in either case
        text = text.casefold()
    return "".join(map(_plain_character, unicodedata.normalize("NFKD", text)))


def skeleton(text: str) -> str:
    """Of a domain or a label. It is for comparing, and not for showing.

    >>> skeleton("rn1cro-s0ft") == skeleton("microsoft")
    True
    """
    text = plain(_PUNYCODE.sub(_decoded, text) if "--" in text else text)
    text = text.replace("0", "o").replace("1", "l").replace("i", "l").replace("|", "l")  # beats `translate`
    return text.replace("-", "").replace("rn", "m").replace("vv", "w")


@lru_cache(256)
def name_key(display_name: str) -> str:
    """Of a person's name; empty for any other display name.

    >>> name_key("Dr. José M. Ortega (Sales)") == name_key("ORTEGA, Jose")
    True
    """
    name = _ASIDE.sub(" ", display_name)
    if _UNSPACED_NAME.fullmatch(unspaced := "".join(name.split())):
        return unspaced
    words = _WORD.findall(plain(name).replace("'", "").replace("\u2019", ""))
    words = [word for word in words if len(word) > 1 and word not in _TITLE_WORDS]
    keys = sorted(map(skeleton, words))
    is_name = 2 <= len(keys) <= MAX_NAME_WORDS and "@" not in name and not any(map(str.isdigit, words))
    return " ".join(keys) if is_name and _NOT_NAME_WORDS.isdisjoint(words) else ""


def is_one_slip_apart(one: str, other: str) -> bool:
    """A letter more, less or different, or two neighbours swapped."""
    if one == other or abs(len(one) - len(other)) > 1:
        return False
    same = next(place for place in count() if one[place : place + 1] != other[place : place + 1])
    one, other = one[same:], other[same:]
    return one[1:] in (other, other[1:]) or one == other[1:] or one == other[1::-1] + other[2:]


def _decoded(label: re.Match[str]) -> str:
    with suppress(UnicodeError):
        return label[1].encode().decode("punycode")
    return label[0]


@lru_cache(4096)
def _plain_character(char: str) -> str:
    if char.isascii():
        return char.lower()
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return ""
    if not unicodedata.name(char, "").startswith(
        ("LATIN", "GREEK", "CYRILLIC", "ARMENIAN", "CHEROKEE", "LISU")
    ):
        return char
    from confusable_homoglyphs.confusables import confusables_data  # 20 ms and 8 MB, so only when needed

    twins = [entry["c"] for case in (char, char.swapcase()) for entry in confusables_data.get(case, ())]
    for twin in (char, char.casefold(), *twins):
        if twin.isascii() and twin.isalpha():
            return twin.lower()
        if len(twin) == 1 and (letter := _LATIN_LETTER.fullmatch(unicodedata.name(twin, ""))):
            return letter[1].lower()
    return char.casefold()


_TITLE_WORDS = frozenset(_TITLES.split())
_NOT_NAME_WORDS = frozenset(_NOT_NAMES.split())
