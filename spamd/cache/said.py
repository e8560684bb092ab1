"""What each mailbox has said of single messages and of senders: tables beside the profiles, in their file.

Unlike the texts that near-copies are compared with, these have no limit: a person's word does not wear off.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from spamd.cache.marks import Marks
from spamd.records import Label, Source

SCHEMA = """
CREATE TABLE said (id INTEGER PRIMARY KEY, identity INTEGER, mailbox TEXT, spam INTEGER, settled INTEGER);
CREATE INDEX said_by_identity ON said (identity, mailbox);
CREATE TABLE sender (
    label INTEGER, key INTEGER, is_mailing INTEGER, mailbox TEXT, spam INTEGER, forged INTEGER,
    PRIMARY KEY (label, key)
) WITHOUT ROWID;
CREATE INDEX sender_by_key ON sender (mailbox, key);
CREATE INDEX sender_by_kind ON sender (mailbox, is_mailing, spam, key);
CREATE TRIGGER said_dropped AFTER DELETE ON said BEGIN DELETE FROM sender WHERE label = old.id; END;
"""


class Opinion(NamedTuple):
    """A mailbox's label, on a message or on one of its senders."""

    label: int
    mailbox: str
    spam: bool
    forged: bool = False  # the message was certainly not from the sender that it named


class Said:
    def __init__(self, sql: sqlite3.Connection, marks: Marks) -> None:
        self._sql, self._marks = sql, marks

    def of_message(self, identity: str, mailbox: str) -> Opinion | None:
        query = "SELECT id, mailbox, spam FROM said WHERE identity = ? AND mailbox = ? AND NOT settled"
        rows = self._rows(query, _number(identity), mailbox)
        return Opinion(*rows[0]) if rows else None

    def agree_on(self, label: Label) -> bool:
        """Whether another mailbox has given that message the same label."""
        query = "SELECT 1 FROM said WHERE identity = ? AND spam = ? AND mailbox != ? AND NOT settled LIMIT 1"
        return bool(self._rows(query, _number(label.identity), label.spam, label.mailbox))

    def of_sender(self, key: int, mailbox: str, limit: int = 20) -> list[Opinion]:
        """Newest first. A limit of -1 is none."""
        query = "SELECT label, mailbox, spam, forged FROM sender WHERE key = ? AND mailbox = ?"
        return [*map(Opinion._make, self._rows(f"{query} ORDER BY label DESC LIMIT ?", key, mailbox, limit))]

    def senders(self, mailbox: str | None) -> Sequence[tuple[str, int, bool]]:
        """The keys that this mailbox has spoken of, or that any has."""
        query = "SELECT DISTINCT mailbox, key, is_mailing FROM sender"
        if mailbox is None:
            return self._sql.execute(query).fetchall()
        return self._sql.execute(f"{query} WHERE mailbox = ?", (mailbox,)).fetchall()

    def may_have_stopped(self, mailbox: str) -> bool:
        """Whether it has reported any mailing twice. Most have not, which saves reading mail for that."""
        reported = "SELECT 1 FROM sender WHERE mailbox = ? AND is_mailing = 1 AND spam = 1"
        return bool(
            self._sql.execute(f"{reported} GROUP BY key HAVING count() > 1 LIMIT 1", (mailbox,)).fetchall()
        )

    def replaced_by(self, label: Label) -> list[tuple[Opinion, bool]]:
        """The mailbox's earlier label on the message, and any settled one, which comes with True."""
        query = "SELECT id, mailbox, spam, settled FROM said WHERE identity = ? AND (mailbox = ? OR settled)"
        return [
            (Opinion(*row[:3]), row[3]) for row in self._rows(query, _number(label.identity), label.mailbox)
        ]

    def add(self, label: Label, senders: Iterable[tuple[int, bool]], *, forged: bool) -> None:
        row = label.id, _number(label.identity), label.mailbox, label.spam, label.source == Source.SETTLED
        self._sql.execute("REPLACE INTO said VALUES (?, ?, ?, ?, ?)", row)
        self._marks.add(row[1])
        for key, is_mailing in senders:
            about = label.id, key, is_mailing, label.mailbox, label.spam, forged
            self._sql.execute("REPLACE INTO sender VALUES (?, ?, ?, ?, ?, ?)", about)
            self._marks.add(key)

    def others_than(self, label_ids: set[int]) -> list[Opinion]:
        return [
            Opinion(*row)
            for row in self._sql.execute("SELECT id, mailbox, spam FROM said")
            if row[0] not in label_ids
        ]

    def remove(self, label_ids: Iterable[int]) -> None:
        self._sql.executemany("DELETE FROM said WHERE id = ?", zip(label_ids))

    def _rows(self, query: str, key: int, *values: object) -> list[Any]:
        return self._sql.execute(query, (key, *values)).fetchall() if self._marks.may_have(key) else []


@lru_cache(maxsize=1)  # one message is asked about several times in a row
def _number(identity: str) -> int:
    return int.from_bytes(hashlib.blake2b(identity.encode(), digest_size=8).digest(), signed=True)
