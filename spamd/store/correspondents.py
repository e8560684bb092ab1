"""Whom the site's users write to, and which messages await a reply."""

from collections.abc import Sequence

from sqlalchemy import select

from spamd.records import Correspondence
from spamd.store import secrets
from spamd.store.database import Database
from spamd.store.labels import count_up
from spamd.store.tables import correspondents


def secret(database: Database) -> str:
    return secrets.get(database, "correspondents")


def add(database: Database, rows: Sequence[Correspondence]) -> None:
    """What is known already lasts longer."""
    newest = {row.key: row for row in rows}
    insertion = database.insert(correspondents)
    renewed = {name: insertion.excluded[name] for name in ("mailbox", "expires", "serial")}
    with database.write() as connection:
        first = count_up(connection, correspondents=len(newest)).correspondents - len(newest) + 1
        values = [{**row._asdict(), "serial": serial} for serial, row in enumerate(newest.values(), first)]
        connection.execute(insertion.on_conflict_do_update(index_elements=["key"], set_=renewed), values)


def after(database: Database, serial: int, limit: int) -> Sequence[tuple[int, float, float, int]]:
    query = select(*correspondents.c["key", "since", "expires", "serial"])
    return database.rows(query.where(correspondents.c.serial > serial).order_by("serial").limit(limit))


def prune(database: Database, now: float) -> None:
    database.delete_in_lots(correspondents.c.key, correspondents.c.expires < now)
