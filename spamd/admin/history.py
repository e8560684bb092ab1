"""Searching the log of verdicts: "where is my invoice?"

An index would cost every message's time, so the log is read, newest first, until enough is found.
"""

import re
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from spamd.mail.text import printable
from spamd.records import Decision
from spamd.site import Site
from spamd.store import decisions, held

SHORTEST_PART = 4  # bytes; a shorter term must be a whole word, or "ups" would find every "groups"
NEWEST = 2**62

_ROWS_AT_ONCE, _PATTERNS = 1000, 20
_PUNCTUATION_TO_SPACE = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_DECISION_ID = re.compile(r"\bid=([0-9a-f]{16})\b", re.IGNORECASE)
_HEADER_NAME = re.compile(r"(?<!\S)(?:from|to|subject|message-id):", re.IGNORECASE)


class Found(NamedTuple):
    position: int  # pass the last one as `before`, to go on
    decision: Decision
    held_id: int | None  # while it is still held


def search(site: Site, query: str, mailbox: str | None, limit: int, before: int = NEWEST) -> list[Found]:
    """The newest decisions that hold every term of the query. None stands for every mailbox."""
    # A pasted X-Spamd-Verdict header stands for its id.
    words = [printable(word) for word in _DECISION_ID.findall(query) or _HEADER_NAME.sub(" ", query).split()]
    terms = [
        term if len(term) >= SHORTEST_PART else b" %s " % term
        for word in words
        if (term := _plain(word).strip())
    ]
    if query.strip() and not terms:
        return []
    database = site.database
    with closing(decisions.like(database, [*map(_pattern, words[:_PATTERNS])], mailbox, before)) as likely:
        ids = list(islice((number for number, text in likely if _holds_all(text, terms)), limit))
    found = []
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        rows = decisions.get(database, ids[start : start + _ROWS_AT_ONCE])
        held_ids = held.ids_by_scan(database, [made.scan_id for _, made in rows if made.action == "hold"])
        found += [Found(number, made, held_ids.get((made.scan_id, made.mailbox))) for number, made in rows]
    return found


def _pattern(word: str) -> str:
    """Leaves open what LIKE cannot compare as `_plain` does: punctuation, non-ASCII case, and ß as ss."""
    is_safe = (char.isalnum() and (char.isascii() or char.lower() == char.upper()) for char in word)
    safe = "".join(char if kept else "%" for char, kept in zip(word, is_safe, strict=True))
    return re.sub("(?i)(?:s?%s?|ss+)+", "%", f"%{safe}%")


def _plain(text: str) -> bytes:
    return f" {text} ".casefold().encode().translate(_PUNCTUATION_TO_SPACE)


def _holds_all(text: str, terms: list[bytes]) -> bool:
    """Ids match by whole words only, since any short number is a part of some random id."""
    words, ids = map(_plain, text.rsplit("\n", 1))
    return all(term in words or b" %s " % term.strip() in ids for term in terms)
