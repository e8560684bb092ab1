"""The bytes that HTML and CSS give a meaning to, and UTF-8."""

import string

from spamd.mail.html.workspace import SCRATCH_END, Workspace

NEWLINE, SPACE, BANG, QUOTE, HASH, DOLLAR, PERCENT, AMPERSAND, APOSTROPHE = b"\n !\"#$%&'"
STAR, PLUS, COMMA, MINUS, DOT, SLASH, ZERO, OPEN_ROUND, CLOSE_ROUND = b"*+,-./0()"
COLON, SEMICOLON, LESS, EQUALS, GREATER, QUESTION, AT = b":;<=>?@"
OPEN_SQUARE, BACKSLASH, CLOSE_SQUARE, CARET, OPEN_CURLY, BAR, CLOSE_CURLY, TILDE = b"[\\]^{|}~"
LETTER_A, LETTER_E, LETTER_N, LETTER_R, LETTER_X = b"aenrx"
REPLACEMENT = 0xFFFD

BLANK, LETTER, DIGIT, ENDS_NAME, IN_CSS_NAME, UPPER, CSS_SYNTAX, ENDS_ADDRESS = 1, 2, 4, 8, 16, 32, 64, 128
_BLANKS = b" \t\n\r\f"
CLASSES = {
    BLANK: _BLANKS,
    LETTER: string.ascii_letters.encode(),
    DIGIT: string.digits.encode(),
    ENDS_NAME: _BLANKS + b"/>",
    IN_CSS_NAME: f"{string.ascii_letters}{string.digits}-_\0".encode() + bytes(range(128, 256)),
    UPPER: string.ascii_uppercase.encode(),  # its bit is also the one that makes a letter small
    CSS_SYNTAX: b"\"'\\/()[]{};,!",
    ENDS_ADDRESS: _BLANKS + b"\"'<>",
}


def is_a(w: Workspace, at: int, classes: int) -> bool:
    return w.classes[w.data[at]] & classes != 0


def lower(w: Workspace, at: int) -> int:
    byte = w.data[at]
    return byte | (w.classes[byte] & UPPER)


def within(start: int, end: int) -> tuple[int, int]:
    """Changes nothing, but lets the compiler check the bounds once for a whole loop."""
    return max(start, 0), min(end, SCRATCH_END + 32)


def find(w: Workspace, byte: int, at: int, end: int) -> int:
    """Gives `end` if there is none."""
    data = w.data
    at, end = within(at, end)
    while at < end and data[at] != byte:
        at += 1
    return at


def skip(w: Workspace, classes: int, at: int, end: int) -> int:
    data, table = w.data, w.classes
    at, end = within(at, end)
    while at < end and table[data[at]] & classes:
        at += 1
    return at


def skip_until(w: Workspace, classes: int, at: int, end: int) -> int:
    data, table = w.data, w.classes
    at, end = within(at, end)
    while at < end and not table[data[at]] & classes:
        at += 1
    return at


def hex_digit(w: Workspace, at: int) -> int:
    """Gives -1 for any other character."""
    if is_a(w, at, DIGIT):
        return w.data[at] - ZERO
    letter = lower(w, at) - LETTER_A
    return letter + 10 if 0 <= letter < 6 else -1


def put_character(w: Workspace, at: int, code: int) -> int:
    """Writes it as UTF-8, and returns where it ends."""
    if code == 0 or code > 0x10FFFF or 0xD800 <= code < 0xE000:
        code = REPLACEMENT
    if code < 0x80:
        w.data[at] = code
        return at + 1
    following = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    w.data[at] = (0xFF80 >> following) & 0xFF | code >> 6 * following
    for place in range(following):
        w.data[at + following - place] = 0x80 | (code >> 6 * place) & 0x3F
    return at + following + 1
