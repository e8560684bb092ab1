"""The secrets that the nodes of a site share."""

from collections.abc import Sequence
from secrets import token_urlsafe

from sqlalchemy import delete, select

from spamd.store.database import Database
from spamd.store.tables import secrets


def drop(database: Database, *names: str) -> None:
    database.change(delete(secrets).where(secrets.c.name.in_(names)))


def get(database: Database, name: str) -> str:
    """Made the first time that it is asked for."""
    if found := database.column(select(secrets.c.value).where(secrets.c.name == name)):
        return found[0]
    database.change(database.insert(secrets).values((name, token_urlsafe(32))).on_conflict_do_nothing())
    return get(database, name)


def find(database: Database, names: Sequence[str]) -> list[str]:
    """Those that have been made, in the order of their names."""
    return database.column(select(secrets.c.value).where(secrets.c.name.in_(names)).order_by(secrets.c.name))


def renew(database: Database, name: str) -> None:
    new = database.insert(secrets).values((name, token_urlsafe(32)))
    database.change(new.on_conflict_do_update(index_elements=["name"], set_=new.excluded))
