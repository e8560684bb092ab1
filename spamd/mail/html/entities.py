"""Character references (HTML 13.2.5.72), decoded in place, since none is shorter than what it stands for."""

from spamd.mail.html.characters import (
    AMPERSAND,
    DIGIT,
    EQUALS,
    HASH,
    LETTER,
    LETTER_X,
    SEMICOLON,
    find,
    hex_digit,
    is_a,
    lower,
    put_character,
    skip,
)
from spamd.mail.html.names import hash_text, learn_name, look_up
from spamd.mail.html.workspace import Workspace

_LONGEST, _LONGEST_WITHOUT_SEMICOLON = 32, 6
_CODE_BITS = 21
_WINDOWS_1252 = tuple(ord(bytes([code]).decode("cp1252", "ignore") or chr(code)) for code in range(128, 160))


def learn_entities(w: Workspace, entities: dict[str, str]) -> None:
    for spelling, text in entities.items():
        fits = len(text.encode()) <= len(spelling) + 1  # all but two, which lose a combining stroke
        second = ord(text[1]) if len(text) > 1 and fits else 0
        w.names[learn_name(w, spelling.encode(), w.entity_seed)].meaning = ord(text[0]) | second << _CODE_BITS


def decode_entities(w: Workspace, start: int, end: int, in_attribute: bool) -> int:
    """Returns the new end."""
    at = written = find(w, AMPERSAND, start, end)
    while at < end:
        codes, after = 0, at
        if w.data[at] == AMPERSAND and w.data[at + 1] == HASH:
            codes, after = _numeric(w, at, end)
        elif w.data[at] == AMPERSAND:
            codes, after = _named(w, at, end, in_attribute)
        if after == at:
            w.data[written] = w.data[at]
            written, at = written + 1, at + 1
            continue
        written, at = put_character(w, written, codes & (1 << _CODE_BITS) - 1), after
        if codes >> _CODE_BITS:
            written = put_character(w, written, codes >> _CODE_BITS)
    return written


def _numeric(w: Workspace, start: int, end: int) -> tuple[int, int]:
    base = 16 if lower(w, start + 2) == LETTER_X else 10
    at = first = start + (3 if base == 16 else 2)
    code = 0
    while at < end and 0 <= hex_digit(w, at) < base:
        code = min(code * base + hex_digit(w, at), 0x110000)
        at += 1
    if at == first:
        return 0, start
    if 128 <= code < 160:
        code = _WINDOWS_1252[code - 128]
    return code, at + 1 if at < end and w.data[at] == SEMICOLON else at


def _named(w: Workspace, start: int, end: int, in_attribute: bool) -> tuple[int, int]:
    at = skip(w, LETTER | DIGIT, start + 1, min(end, start + 1 + _LONGEST))
    codes = _codes(w, start, at + 1) if at < end and w.data[at] == SEMICOLON else 0
    if codes:
        return codes, at + 1
    for after in range(min(at, start + 1 + _LONGEST_WITHOUT_SEMICOLON), start + 2, -1):
        is_query = (
            in_attribute and after < end and (w.data[after] == EQUALS or is_a(w, after, LETTER | DIGIT))
        )
        codes = 0 if is_query else _codes(w, start, after)
        if codes:
            return codes, after
    return 0, start


def _codes(w: Workspace, start: int, end: int) -> int:
    return w.names[look_up(w, hash_text(w, w.entity_seed, start + 1, end, False))].meaning
