"""Allow and block lists and thresholds, per mailbox and for the site."""

from collections import defaultdict

from sqlalchemy import delete, insert, select

from spamd.records import Preferences
from spamd.store.database import Database
from spamd.store.labels import count_up
from spamd.store.tables import list_entries, thresholds


def set_list_entries(database: Database, mailbox: str, patterns: list[str], allow: bool | None) -> None:
    """`allow=None` takes them off the lists."""
    with database.write() as connection:
        count_up(connection, preferences=1)
        connection.execute(
            delete(list_entries).where(
                list_entries.c.mailbox == mailbox, list_entries.c.pattern.in_(patterns)
            )
        )
        if allow is not None and patterns:
            rows = [{"mailbox": mailbox, "pattern": pattern, "allow": allow} for pattern in set(patterns)]
            connection.execute(insert(list_entries), rows)


def set_thresholds(database: Database, mailbox: str, values: tuple[float, float] | None) -> None:
    with database.write() as connection:
        count_up(connection, preferences=1)
        connection.execute(delete(thresholds).where(thresholds.c.mailbox == mailbox))
        if values:
            connection.execute(
                insert(thresholds).values(mailbox=mailbox, quarantine=values[0], spam=values[1])
            )


def everyones(database: Database, only: str | None = None) -> list[tuple[str, Preferences]]:
    entries, limits = select(list_entries).order_by(list_entries.c.pattern), select(thresholds)
    if only is not None:
        entries, limits = (
            entries.where(list_entries.c.mailbox == only),
            limits.where(thresholds.c.mailbox == only),
        )
    lists: dict[str, dict[str, bool]] = defaultdict(dict)
    with database.read() as connection:
        for entry in connection.execute(entries):
            lists[entry.mailbox][entry.pattern] = entry.allow
        chosen = {row.mailbox: (row.quarantine, row.spam) for row in connection.execute(limits)}
    return [(name, Preferences(lists[name], chosen.get(name))) for name in sorted(lists.keys() | chosen)]
