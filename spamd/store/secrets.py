"""The secrets that the nodes of a site share."""

from secrets import token_urlsafe

from sqlalchemy import delete, select

from spamd.store.database import Database
from spamd.store.tables import secrets


def drop(database: Database, *names: str) -> None:
    with database.write() as connection:
        connection.execute(delete(secrets).where(secrets.c.name.in_(names)))


def get(database: Database, name: str) -> str:
    """Made the first time that it is asked for."""
    query = select(secrets.c.value).where(secrets.c.name == name)
    with database.read() as connection:
        if value := connection.scalar(query):
            return str(value)
    with database.write() as connection:
        connection.execute(
            database.insert(secrets).values(name=name, value=token_urlsafe(32)).on_conflict_do_nothing()
        )
        return str(connection.scalar(query))
