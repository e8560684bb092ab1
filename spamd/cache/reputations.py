"""How each domain's and network's mail was labelled: a table beside the profiles, and in their file."""

import sqlite3
from collections.abc import Sequence

from spamd.cache.marks import Marks

SCHEMA = "CREATE TABLE reputation (key INTEGER PRIMARY KEY, ham REAL, spam REAL);"


class Reputations:
    def __init__(self, sql: sqlite3.Connection, marks: Marks) -> None:
        self._sql, self._marks = sql, marks

    def get(self, keys: Sequence[int]) -> dict[int, tuple[float, float]]:
        """The ham and spam of those that have any."""
        if not (keys := [*filter(self._marks.may_have, keys)]):
            return {}
        query = f"SELECT * FROM reputation WHERE key IN ({','.join('?' * len(keys))})"
        return {key: (ham, spam) for key, ham, spam in self._sql.execute(query, keys)}

    def add(self, key: int, spam: bool, votes: float) -> None:
        self._marks.add(key)
        self._sql.execute(
            "INSERT INTO reputation VALUES (?1, ?2, ?3)"
            " ON CONFLICT (key) DO UPDATE SET ham = ham + ?2, spam = spam + ?3",
            (key, votes * (not spam), votes * spam),
        )
