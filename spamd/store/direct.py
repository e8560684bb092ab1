"""Reads the default SQLite database without SQLAlchemy, whose import is half of a short command."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from spamd.config import Settings

REVISION = "0002"  # the newest migration; known here so that an up-to-date start need not load Alembic
SQLITE_NAME = "spamd.db"

Rows = Sequence[Any]


def query(settings: Settings, sql: str, values: Mapping[str, object]) -> Rows | None:
    """None if it takes the real store to answer."""
    if settings.database_url:
        return None
    address = f"{(settings.state_dir / SQLITE_NAME).absolute().as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, timeout=0.1, uri=True)) as connection:
        if connection.execute("SELECT version_num FROM alembic_version").fetchall() == [(REVISION,)]:
            return connection.execute(sql, values).fetchall()
    return None


def arrivals(identities: list[str], decision_ids: list[str], mailbox: str) -> tuple[str, dict[str, str]]:
    """A query for identities and arrivals. The best comes last: the decision that the copy is stamped with,
    else the mailbox's first, else anybody's."""
    ours = {f"i{place}": identity for place, identity in enumerate(identities)}
    stamps = {f"s{place}": stamp for place, stamp in enumerate(["", *decision_ids])}
    rank = f"CASE WHEN scan_id IN (:{', :'.join(stamps)}) THEN 2 WHEN mailbox = :mailbox THEN 1 ELSE 0 END"
    firsts = (
        f"SELECT min(id) FROM decisions WHERE identity IN (:{', :'.join(ours)}) GROUP BY identity, {rank}"
    )
    sql = f"SELECT identity, arrival FROM decisions WHERE id IN ({firsts}) ORDER BY {rank}"
    return sql, ours | stamps | {"mailbox": mailbox}
