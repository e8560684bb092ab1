"""Reads the default SQLite database without SQLAlchemy, whose import is half of a short command."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from spamd.config import Settings

REVISION = "0004"  # the newest migration; known here so that an up-to-date start need not load Alembic
SQLITE_NAME = "spamd.db"
HAS_COME_IN = """SELECT identity FROM decisions WHERE identity = :identity
    UNION SELECT identity FROM held WHERE identity = :identity"""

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
    """A query for each message's newest arrival at this mailbox, and then the one that it is stamped with.

    Of those, another recipient's comes before the mailbox's own. The last counts.
    """
    ours = {f"i{place}": identity for place, identity in enumerate(identities)}
    stamps = {f"s{place}": stamp for place, stamp in enumerate(["", *decision_ids])}
    is_stamped = f"scan_id IN (:{', :'.join(stamps)})"
    is_own = ":mailbox IN (mailbox, '')"
    newest = f"""SELECT max(id) FROM decisions WHERE identity IN (:{", :".join(ours)})
        AND ({is_stamped} OR {is_own}) GROUP BY identity, {is_stamped}, mailbox"""
    columns = f"identity, arrival, {is_stamped}, {is_own}"
    sql = f"SELECT {columns} FROM decisions WHERE id IN ({newest}) ORDER BY 3, 4"
    return sql, ours | stamps | {"mailbox": mailbox}
