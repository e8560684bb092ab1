"""The identities of stored messages, by where they lie, so that training again need not read them again.

A cache in the state directory, of hashes alone. It says nothing of labels, and any fault only costs time.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from spamd.files import open_private

FILE_NAME = "identities.db"
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS identity (key BLOB PRIMARY KEY, identity TEXT) WITHOUT ROWID;
"""


class Identities:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME

    def get(self, keys: Iterable[str]) -> dict[int, str]:
        """Those that are known, by their place among the keys."""
        found = {}
        with self._opened() as sql:
            for place, key in enumerate(keys):
                if row := sql.execute("SELECT identity FROM identity WHERE key = ?", [_hash(key)]).fetchone():
                    found[place] = row[0]
        return found

    def add(self, pairs: Iterable[tuple[str, str]]) -> None:
        with self._opened() as sql:
            rows = ((_hash(key), identity) for key, identity in pairs if key)
            sql.executemany("REPLACE INTO identity VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(self._connect()) as sql, sql:
                sql.execute("BEGIN")
                yield sql
        except sqlite3.Error:
            self._path.unlink(missing_ok=True)

    def _connect(self) -> sqlite3.Connection:
        os.close(open_private(self._path))
        try:
            return sqlite3.connect(self._path).executescript(_SCHEMA).connection
        except sqlite3.Error:
            self._path.unlink(missing_ok=True)
            return sqlite3.connect(":memory:").executescript(_SCHEMA).connection


def _hash(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=16).digest()
