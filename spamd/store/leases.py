"""Leases, by which the nodes of a site agree who does a periodic job."""

from sqlalchemy import delete, select, update

from spamd.store.database import Database
from spamd.store.tables import leases


def take(database: Database, name: str, now: float, seconds: float) -> bool:
    """True for one caller, on any node, in each such period."""
    new = database.insert(leases).values(name=name, expires=now + seconds)
    # One that ends far ahead was taken with a wrong clock, or under a longer period.
    is_free = (leases.c.expires <= now) | (leases.c.expires > now + 2 * seconds)
    renewal = new.on_conflict_do_update(index_elements=["name"], set_=new.excluded, where=is_free)
    return database.change(renewal.execution_options(preserve_rowcount=True)) > 0


def is_running(database: Database, name: str, now: float) -> bool:
    return bool(database.rows(select(leases).where(leases.c.name == name, leases.c.expires > now)))


def drop(database: Database, name: str) -> None:
    database.change(delete(leases).where(leases.c.name == name))


def shorten(database: Database, name: str, expires: float) -> None:
    database.change(update(leases).where(leases.c.name == name).values(expires=expires))


def drop_expired(database: Database, now: float) -> None:
    database.change(delete(leases).where(leases.c.expires <= now))
