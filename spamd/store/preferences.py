"""Allow and block lists and thresholds, per mailbox and for the site."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Select, Table, delete, insert, select

from spamd.records import Preferences
from spamd.store.database import Database
from spamd.store.held import in_lots
from spamd.store.labels import count_up
from spamd.store.tables import list_entries, thresholds


def set_list_entries(database: Database, mailbox: str, patterns: list[str], allow: bool | None) -> None:
    """`allow=None` takes them off the lists."""
    with database.write() as connection:
        count_up(connection, preferences=1)
        own = delete(list_entries).where(list_entries.c.mailbox == mailbox)
        for lot in in_lots(patterns):
            connection.execute(own.where(list_entries.c.pattern.in_(lot)))
        if allow is not None and patterns:
            rows = [{"mailbox": mailbox, "pattern": pattern, "allow": allow} for pattern in set(patterns)]
            connection.execute(insert(list_entries), rows)


def set_thresholds(database: Database, mailbox: str, values: tuple[float, float] | None) -> None:
    with database.write() as connection:
        count_up(connection, preferences=1)
        connection.execute(delete(thresholds).where(thresholds.c.mailbox == mailbox))
        if values:
            connection.execute(insert(thresholds).values((mailbox, *values)))


def everyones(database: Database, only: str | None = None) -> dict[str, Preferences]:
    def rows_of(table: Table) -> Select[*tuple[Any, ...]]:
        return select(table) if only is None else select(table).where(table.c.mailbox == only)

    lists: dict[str, dict[str, bool]] = defaultdict(dict)
    with database.read() as connection:
        for entry in connection.execute(rows_of(list_entries).order_by(list_entries.c.pattern)):
            lists[entry.mailbox][entry.pattern] = entry.allow
        chosen = {row.mailbox: (row.quarantine, row.spam) for row in connection.execute(rows_of(thresholds))}
    return {name: Preferences(lists[name], chosen.get(name)) for name in sorted(lists.keys() | chosen)}
