"""Receipts for copies that were delivered although the client will send again. Each is a lease."""

from collections.abc import Sequence

from sqlalchemy import delete, select

from spamd.store.database import Database
from spamd.store.leases import drop_expired
from spamd.store.tables import leases


def add(database: Database, names: Sequence[str], now: float, seconds: float) -> None:
    drop_expired(database, now)
    rows = [{"name": name, "expires": now + seconds} for name in names]
    with database.write() as connection:
        connection.execute(database.insert(leases).on_conflict_do_nothing(), rows)


def redeem(database: Database, names: Sequence[str], now: float) -> Sequence[str]:
    """Those that were there. They are gone afterwards. Without any, nothing is written."""
    if found := database.column(
        select(leases.c.name).where(leases.c.name.in_(names), leases.c.expires > now)
    ):
        database.change(delete(leases).where(leases.c.name.in_(found)))
    return found
