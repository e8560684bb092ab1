"""Writing the results: text, links, and samples of the markup. What does not fit is left off."""

from spamd.mail.html import tags
from spamd.mail.html.characters import (
    APOSTROPHE,
    BLANK,
    COLON,
    COMMA,
    ENDS_ADDRESS,
    EQUALS,
    NEWLINE,
    QUOTE,
    SEMICOLON,
    SLASH,
    SPACE,
    find,
    skip,
    skip_until,
    within,
)
from spamd.mail.html.names import define, word_at
from spamd.mail.html.nodes import attribute, attribute_word
from spamd.mail.html.tags import has_trait
from spamd.mail.html.workspace import MAX_LINKS, TEXT_BYTES, Text, Workspace

MAX_ADDRESSES = 10
TARGET_BYTES, LINK_TEXT_BYTES = 2000, 300
NO_GAP, WORD_GAP, LINE_GAP = range(3)
_MARKUP_BYTES = 1000
_REFRESH, _URL = define("refresh url")


def put(text: Text, byte: int) -> None:
    if text.size < TEXT_BYTES:
        text.data[text.size] = byte
        text.size += 1


def leave_gap(text: Text, gap: int) -> None:
    text.gap = max(text.gap, gap)


def write_text(w: Workspace, text: Text, at: int, end: int, keeps_lines: bool) -> None:
    """Runs of white space become one gap, and characters without width are dropped: neither uses up room."""
    data, written, size, gap = w.data, text.data, max(text.size, 0), text.gap
    at, end = within(at, end)
    while at < end and size < TEXT_BYTES - 5:
        code, length = (data[at], 1) if data[at] < 0xC0 else _decode(w, at)
        if code <= SPACE or (length > 1 and _is_space(code)):
            gap = max(gap, LINE_GAP if keeps_lines and code == NEWLINE else WORD_GAP if code else NO_GAP)
        elif length == 1 or not _has_no_width(code):
            if gap and size:
                written[size] = NEWLINE if gap == LINE_GAP else SPACE
                size += 1
            written[size] = data[at]
            for offset in range(1, length):
                written[size + offset] = data[at + offset]
            size, gap = size + length, NO_GAP
        at += length
    text.size, text.gap = size, gap


def _decode(w: Workspace, at: int) -> tuple[int, int]:
    length = 2 if w.data[at] < 0xE0 else 3 if w.data[at] < 0xF0 else 4
    code = w.data[at] & (0x7F >> length)
    for offset in range(1, length):
        code = code << 6 | w.data[at + offset] & 0x3F
    return code, length


def _is_space(code: int) -> bool:
    return 0x2000 <= code <= 0x200A or code in (0xA0, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)


def _has_no_width(code: int) -> bool:
    return 0x200B <= code <= 0x200F or 0x2060 <= code <= 0x2064 or code in (0xAD, 0x34F, 0xFEFF)


def _write_address(w: Workspace, text: Text, start: int, end: int) -> None:
    """Without the tabs and line ends that a browser removes, and with a zero after it."""
    start, end = within(start, min(end, start + TARGET_BYTES))
    size = max(text.size, 0)
    for at in range(start, end if size < TEXT_BYTES - TARGET_BYTES else start):
        text.data[size] = w.data[at]
        size += w.data[at] >= SPACE
    text.size = size
    put(text, 0)


def _sample(w: Workspace, start: int, end: int) -> None:
    start, end = within(start, end)
    size = max(w.markup.size, 0)
    for offset in range(end - start):
        w.markup.data[size + offset] = w.data[start + offset]
    w.markup.size = size + end - start


def sample_markup(w: Workspace, start: int, end: int) -> None:
    """Keeps the start of the markup, and the first addresses in it: of pictures, fonts and namespaces too."""
    if w.markup.size < _MARKUP_BYTES:
        _sample(w, start, min(end, start + _MARKUP_BYTES - w.markup.size))
    at = start
    while w.address_count < MAX_ADDRESSES and at + 3 < end:
        at = find(w, COLON, at, end) + 1
        if at + 1 < end and w.data[at] == SLASH and w.data[at + 1] == SLASH:
            first, at = at + 2, skip_until(w, ENDS_ADDRESS, at, end)
            _write_address(w, w.addresses, first, at)
            w.address_count += 1


def _target(w: Workspace, node: int) -> int:
    """The attribute that says where the element leads, if it has one."""
    tag = w.nodes[node].tag
    if tag in (tags.A, tags.AREA, tags.BASE):
        return attribute(w, node, tags.HREF) or attribute(w, node, tags.XLINK_HREF)
    if tag in (tags.FORM, tags.BUTTON, tags.INPUT):
        return attribute(w, node, tags.ACTION if tag == tags.FORM else tags.FORMACTION)
    if tag == tags.META and attribute_word(w, node, tags.HTTP_EQUIV) == _REFRESH:
        return attribute(w, node, tags.CONTENT)
    return 0


def begin_link(w: Workspace, node: int) -> int:
    if (
        not has_trait(w, w.nodes[node].tag, tags.LEADS_SOMEWHERE)
        or w.link_count == MAX_LINKS
        or not _target(w, node)
    ):
        return 0
    w.link_count += 1
    link = w.links[w.link_count]
    link.node, link.start, link.end = node, w.shown.size, w.shown.size
    return w.link_count


def write_links(w: Workspace) -> None:
    """Each target and each text ends with a zero."""
    for number in range(1, w.link_count + 1):
        link = w.links[number]
        target = w.attributes[_target(w, link.node)]
        start, end = skip(w, BLANK, target.start, target.end), target.end
        if w.nodes[link.node].tag == tags.META:
            start, end = _refresh_target(w, start, end)
        while end > start and w.data[end - 1] <= SPACE:
            end -= 1
        if start < end and w.targets.size < TEXT_BYTES - 2 * TARGET_BYTES:
            _write_address(w, w.targets, start, end)
            first = link.start + (link.start < link.end and w.shown.data[link.start] <= SPACE)
            for at in range(first, min(link.end, first + LINK_TEXT_BYTES)):
                put(w.targets, max(w.shown.data[at], SPACE))
            put(w.targets, 0)


def _refresh_target(w: Workspace, at: int, end: int) -> tuple[int, int]:
    """Of `5; url='...'`."""
    while at < end and w.data[at] > SPACE and w.data[at] != SEMICOLON and w.data[at] != COMMA:
        at += 1
    while at < end and (w.data[at] <= SPACE or w.data[at] == SEMICOLON or w.data[at] == COMMA):
        at += 1
    equals = skip(w, BLANK, at + 3, end)
    if equals < end and w.data[equals] == EQUALS and word_at(w, at, at + 3) == _URL:
        at = skip(w, BLANK, equals + 1, end)
    if at < end and (w.data[at] == QUOTE or w.data[at] == APOSTROPHE):
        return at + 1, find(w, w.data[at], at + 1, end)
    return at, end
