"""The fingerprints of the files of labelled messages: a table beside the profiles, and in their file."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from spamd.mail.excerpt import STOCK_WORDS, Excerpt
from spamd.records import SITE, Label, Source

PER_LABEL = 32
WORDLESS = 5

_PICTURE = re.compile(r"[^?#]+\.(?:png|jpe?g|gif|webp)\b", re.IGNORECASE)  # its query names the reader
_IN_ANY_PAGE = re.compile(r"(?:www\.w3\.org|schemas\.[\w.]+|fonts\.[\w.]+|aka\.ms)/")

SCHEMA = """
CREATE TABLE fingerprint (
    label INTEGER, value BLOB, mailbox TEXT, identity TEXT, spam INTEGER, alone INTEGER,
    PRIMARY KEY (label, value)
) WITHOUT ROWID;
CREATE INDEX fingerprint_by_mailbox ON fingerprint (mailbox, spam, alone);
CREATE INDEX fingerprint_of_ham ON fingerprint (value) WHERE NOT spam;
CREATE TRIGGER label_dropped AFTER DELETE ON label BEGIN DELETE FROM fingerprint WHERE label = old.id; END;
"""


class Fingerprints:
    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def add(self, label: Label, excerpt: Excerpt, *, alone: bool) -> None:
        """Of spam only what may have been its point: nobody chose trained spam one by one, and a picture
        that is set in a longer text is its letterhead."""
        if label.spam and label.source == Source.TRAIN:
            return
        pictures = _pictures(excerpt) if excerpt.is_brief(STOCK_WORDS) or not label.spam else ()
        # Under any text at all, a picture may be a logo that honest mail has too.
        found = [(value, alone) for value in excerpt.files] + [(one, excerpt.is_brief(2)) for one in pictures]
        about = label.mailbox, label.identity, label.spam
        rows = [(label.id, bytes.fromhex(value), *about, is_alone) for value, is_alone in found[:PER_LABEL]]
        self._sql.executemany("REPLACE INTO fingerprint VALUES (?, ?, ?, ?, ?, ?)", rows)

    def reports(self, excerpt: Excerpt, owner: str, mailbox: str) -> Iterator[tuple[int, bool]]:
        """The ids of the owner's spam labels that share a file with this message, and with no known ham.

        With each, whether the file was all that the reported message had to say. Newest first.
        """
        if not (ours := [bytes.fromhex(value) for value in (*excerpt.files, *_pictures(excerpt))]):
            return
        query = "SELECT value, label, alone FROM fingerprint WHERE mailbox = ? AND spam = 1"
        shared = _near(ours, self._sql.execute(query, (owner,)).fetchall())
        shared = sorted(shared, key=lambda row: -row[1])[:PER_LABEL]
        columns = "SELECT value, mailbox, identity FROM fingerprint WHERE spam = 0 AND mailbox IN (?, ?)"
        ham = self._sql.execute(columns, (mailbox, SITE)).fetchall() if shared else []
        near_ham = _near([row[0] for row in shared], ham)
        for value, label, alone in shared:
            if not self._is_honest(value, label, mailbox, near_ham):
                yield label, alone

    def _is_honest(self, value: bytes, report: int, mailbox: str, near_ham: list[Any]) -> bool:
        """Anybody's ham has the very file, or the mailbox's or the site's has one like it.

        Somebody else's opinion of the reported message itself does not count.
        """
        query = "SELECT value, mailbox, identity FROM fingerprint WHERE value = ? AND NOT spam"
        ham = self._sql.execute(query, (value,)).fetchall() + _near([value], near_ham)
        reported = self._sql.execute("SELECT identity FROM fingerprint WHERE label = ?", (report,)).fetchone()
        return any(whose == mailbox or (identity,) != reported for _, whose, identity in ham)


def _pictures(excerpt: Excerpt) -> Sequence[str]:
    """Of a page with next to no words, also where it fetches its picture and where that leads."""
    if not (excerpt.markup and excerpt.links and excerpt.is_brief(WORDLESS) and not excerpt.attached):
        return excerpt.pictures
    addresses = (found[0] if (found := _PICTURE.match(link)) else link for link in excerpt.links)
    own = (address for address in addresses if not _IN_ANY_PAGE.match(address))
    return [
        *excerpt.pictures,
        *(hashlib.sha256(address.encode(errors="replace")).hexdigest() for address in own),
    ]


def _near(values: Sequence[bytes], rows: list[Any]) -> list[Any]:
    """The rows whose first column is near any of the values."""
    from spamd.mail.attachments.fingerprints import near  # not loaded for mail that has no files

    return [rows[place] for place in near(values, [row[0] for row in rows])]
