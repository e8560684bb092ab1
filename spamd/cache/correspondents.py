"""What the site's own mail has shown, as keyed hashes: a table beside the profiles, and in their file."""

import hashlib
import sqlite3
import time
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from spamd.cache.marks import Marks
from spamd.records import SITE

SCHEMA = """
CREATE TABLE correspondent (key INTEGER PRIMARY KEY, since REAL, expires REAL);
CREATE TABLE correspondent_secret (only INTEGER PRIMARY KEY, secret TEXT);
"""
_CHANGES_BETWEEN_PRUNINGS = 100_000
_HAS_SECRET = 0  # marked with the first row, so that a site with none asks nothing


class Kind(StrEnum):
    # Of one mailbox:
    ADDRESS = "address"  # that it has written to
    NAME = "name"  # that it gave such an address
    DOMAIN = "domain"
    SKELETON = "skeleton"  # of such a domain
    SENDS = "sends"  # its outgoing mail passes through spamd
    # Of the site, since a reply may come to an alias or a colleague:
    MESSAGE = "message"  # the Message-ID of mail that was sent
    PARTY = "party"  # that anybody has written to
    COLLEAGUE = "colleague"  # the name under which a user writes


class Fact(NamedTuple):
    kind: Kind
    value: str = ""
    mailbox: str = SITE

    def key(self, secret: str) -> int:
        text = "\0".join(self).encode(errors="replace")
        return int.from_bytes(hashlib.blake2b(text, digest_size=8, key=secret.encode()).digest(), signed=True)


class Correspondents:
    def __init__(self, writer: sqlite3.Connection, reader: sqlite3.Connection, marks: Marks) -> None:
        self._sql, self._reader, self._marks, self._secret = writer, reader, marks, ""

    def known(self, facts: Collection[Fact]) -> dict[Fact, float]:
        """Those that hold, and since when."""
        if not (self._secret or self._read_secret()):
            return {}
        keys = {key: fact for fact in facts if self._marks.may_have(key := fact.key(self._secret))}
        if not keys:
            return {}
        places = ",".join("?" * len(keys))
        query = f"SELECT key, since FROM correspondent WHERE key IN ({places}) AND expires > ?"
        return {keys[key]: since for key, since in self._reader.execute(query, [*keys, time.time()])}

    def _read_secret(self) -> str:
        if self._marks.may_have(_HAS_SECRET):
            [self._secret] = self._reader.execute("SELECT secret FROM correspondent_secret").fetchone() or [
                ""
            ]
        return self._secret

    def add(self, secret: str, rows: Sequence[tuple[int, float, float, int]], last_serial: int) -> None:
        for key in (_HAS_SECRET, *(row[0] for row in rows)):
            self._marks.add(key)
        self._sql.execute("REPLACE INTO correspondent_secret VALUES (1, ?)", (secret,))
        self._sql.executemany("REPLACE INTO correspondent VALUES (?, ?, ?)", [row[:3] for row in rows])
        if rows[-1][3] // _CHANGES_BETWEEN_PRUNINGS != last_serial // _CHANGES_BETWEEN_PRUNINGS:
            self._sql.execute("DELETE FROM correspondent WHERE expires < ?", (time.time(),))
