"""HTML's tokenizer (HTML 13.2.5). Each function reads one piece and returns where it ends.

No piece is read twice, and a piece that is not closed runs to the end, as it does in a browser.
"""

from spamd.mail.html.characters import (
    AMPERSAND,
    APOSTROPHE,
    BANG,
    BLANK,
    CLOSE_SQUARE,
    ENDS_NAME,
    EQUALS,
    GREATER,
    LESS,
    LETTER,
    MINUS,
    OPEN_SQUARE,
    QUESTION,
    QUOTE,
    SLASH,
    find,
    is_a,
    lower,
    skip,
    within,
)
from spamd.mail.html.names import define, intern, mix, word_at
from spamd.mail.html.tags import PLAINTEXT, SCRIPT
from spamd.mail.html.workspace import MAX_ATTRIBUTES, Workspace

CHARACTERS, START_TAG, END_TAG, COMMENT = range(4)  # a doctype, or a tag that is cut off, is a comment
(_CDATA,) = define("[cdata[")
CDATA_START = len("<![CDATA[")
_LONGEST_RAW_NAME = len("textarea")


def read_token(w: Workspace, at: int) -> int:
    """Fills `w.token`. A tag's attributes are added to `w.attributes`."""
    token = w.token
    token.start, token.first_attribute, token.kind = at, w.attribute_count, COMMENT
    if not _starts_markup(w, at):
        token.end = _characters(w, at)
    elif is_a(w, at + 1, LETTER):
        token.end = _tag(w, at + 1, START_TAG)
    elif w.data[at + 1] == SLASH and is_a(w, at + 2, LETTER):
        token.end = _tag(w, at + 2, END_TAG)
    elif w.data[at + 1] == BANG and _are_dashes(w, at + 2):
        token.end = _comment(w, at + 4)
    else:
        token.end = _bogus_comment(w, at + 2)
    return token.end


def _starts_markup(w: Workspace, at: int) -> bool:
    if w.data[at] != LESS:
        return False
    second = w.data[at + 1]
    return is_a(w, at + 1, LETTER) or second in (BANG, QUESTION) or (second == SLASH and at + 2 < w.size)


def _characters(w: Workspace, start: int) -> int:
    at = first_letter = skip(w, BLANK, start, w.size)
    while at < w.size and not _starts_markup(w, at):
        at = find(w, LESS, at + 1, w.size)
    w.token.kind, w.token.is_blank = CHARACTERS, at == first_letter
    return at


def _are_dashes(w: Workspace, at: int) -> bool:
    return w.data[at] == MINUS and w.data[at + 1] == MINUS


def _comment(w: Workspace, start: int) -> int:
    """Ends at `-->`, which may share its dashes with the start, or at `--!>`, which may not."""
    at = find(w, GREATER, start, w.size)
    while at < w.size:
        if _are_dashes(w, at - 2) or (at - 3 >= start and w.data[at - 1] == BANG and _are_dashes(w, at - 3)):
            return at + 1
        at = find(w, GREATER, at + 1, w.size)
    return w.size


def _bogus_comment(w: Workspace, at: int) -> int:
    return min(find(w, GREATER, at, w.size) + 1, w.size)


def _tag(w: Workspace, start: int, kind: int) -> int:
    token = w.token
    token.name, at = _name(w, start, GREATER)
    token.closes_itself = False
    while at < w.size and w.data[at] != GREATER:
        token.closes_itself = w.data[at] == SLASH
        at = at + 1 if is_a(w, at, ENDS_NAME) else _attribute(w, at)
    if kind == END_TAG or at >= w.size:
        w.attribute_count = token.first_attribute
    if at < w.size:
        token.kind = kind
    return min(at + 1, w.size)


def _name(w: Workspace, at: int, stop: int) -> tuple[int, int]:
    hashed = mix(w.seed, lower(w, at))
    at, end = within(at + 1, w.size)
    while at < end and not is_a(w, at, ENDS_NAME) and w.data[at] != stop:
        hashed = mix(hashed, lower(w, at))
        at += 1
    return intern(w, hashed), at


def _attribute(w: Workspace, at: int) -> int:
    attribute = w.attributes[w.attribute_count]
    name, at = _name(w, at, EQUALS)
    attribute.name, attribute.start, attribute.end, attribute.has_entity = name, at, at, False
    at = skip(w, BLANK, at, w.size)
    if w.data[at] == EQUALS:
        at = _attribute_value(w, skip(w, BLANK, at + 1, w.size))
    is_repeat = w.names[name].last_tag == w.token.start + 1
    w.names[name].last_tag = w.token.start + 1
    if not is_repeat and w.attribute_count < MAX_ATTRIBUTES - 1:
        w.attribute_count += 1
    return at


def _attribute_value(w: Workspace, start: int) -> int:
    attribute, data = w.attributes[w.attribute_count], w.data
    at, end = within(start, w.size)
    quote = data[at]
    if quote != QUOTE and quote != APOSTROPHE:
        while at < end and data[at] != GREATER and not is_a(w, at, BLANK):
            at += 1
        attribute.start, attribute.end, attribute.has_entity = start, at, True
        return at
    at += 1
    while at < end and data[at] != quote and data[at] != AMPERSAND:
        at += 1
    attribute.has_entity = data[at] == AMPERSAND
    attribute.start, attribute.end = start + 1, find(w, quote, at, end)
    return attribute.end + 1


def raw_text_end(w: Workspace, tag: int, at: int) -> int:
    """Where the end tag starts, for an element in which no other tag counts."""
    if tag == PLAINTEXT:
        return w.size
    if tag == SCRIPT:
        return _script_end(w, at)
    at = find(w, LESS, at, w.size)
    while at < w.size and not (w.data[at + 1] == SLASH and _is_named(w, at + 2, tag)):
        at = find(w, LESS, at + 1, w.size)
    return at


def _script_end(w: Workspace, start: int) -> int:
    """After `<!--<script>`, the next end tag closes only that inner one."""
    in_comment = in_inner_script = False
    for at in range(start, w.size):
        if w.data[at] == GREATER and _are_dashes(w, at - 2):
            in_comment = in_inner_script = False
        elif w.data[at] != LESS:
            continue
        elif w.data[at + 1] == BANG and _are_dashes(w, at + 2):
            in_comment = True
        elif w.data[at + 1] == SLASH and _is_named(w, at + 2, SCRIPT):
            if not in_inner_script:
                return at
            in_inner_script = False
        elif in_comment and _is_named(w, at + 1, SCRIPT):
            in_inner_script = True
    return w.size


def _is_named(w: Workspace, start: int, tag: int) -> bool:
    end = skip(w, LETTER, start, start + _LONGEST_RAW_NAME)
    return is_a(w, end, ENDS_NAME) and word_at(w, start, end) == tag


def cdata_end(w: Workspace, start: int) -> int:
    """Where the `]]>` starts, if `<![CDATA[` stands here; otherwise 0. It is text in SVG and MathML."""
    if (
        w.data[start + 1] != BANG
        or w.data[start + 2] != OPEN_SQUARE
        or word_at(w, start + 2, start + CDATA_START) != _CDATA
    ):
        return 0
    at = start + CDATA_START
    while at < w.size and not (w.data[at] == w.data[at + 1] == CLOSE_SQUARE and w.data[at + 2] == GREATER):
        at += 1
    return at
