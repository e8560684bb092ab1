"""Cleaning a stranger's text."""

import re

# Characters that show as nothing, or as a mere accent, and are put inside words to break them.
_INVISIBLE = re.compile(
    "[\0\xad\u0300-\u036f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]"
)
# Not `+`: the matcher skips fast only to a first character that is not repeated.
_INVISIBLE_RUN = re.compile(f"{_INVISIBLE.pattern}{_INVISIBLE.pattern}*")


def visible(text: str, limit: int, *, keep_layout: bool = False) -> str:
    """The first `limit` characters that a reader would see, with single spaces between the words.

    `keep_layout` leaves the white space alone where the text fits anyway, which is much faster.
    """
    if not (keep_layout and len(text) <= limit):
        text = " ".join(text.split(None, limit // 4))  # as many words as will fit, or nearly
    if (not text.isascii() or "\0" in text) and _INVISIBLE.search(text, 0, limit):
        return visible(_INVISIBLE_RUN.sub("", text), limit, keep_layout=keep_layout)
    return text[:limit].strip()


def printable(text: str, limit: int = 250) -> str:
    """Safe for a log line, a terminal or a database: no control characters and no lone surrogates."""
    text = text[:limit]
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text)
