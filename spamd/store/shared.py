"""What the nodes of a site agree on through the database: who does a chore, and the secrets."""

from secrets import token_urlsafe

from sqlalchemy import delete, select, update

from spamd.store.database import Database
from spamd.store.tables import leases, secrets


def take_lease(database: Database, name: str, now: float, seconds: float) -> bool:
    """True for one caller, on any node, in each such period."""
    new = database.insert(leases).values(name=name, expires=now + seconds)
    # One that ends far ahead was taken with a wrong clock, or under a longer period.
    is_free = (leases.c.expires <= now) | (leases.c.expires > now + 2 * seconds)
    renewal = new.on_conflict_do_update(
        index_elements=["name"], set_={"expires": now + seconds}, where=is_free
    )
    with database.write() as connection:
        return connection.execute(renewal.returning(leases.c.name)).first() is not None


def shorten_lease(database: Database, name: str, expires: float) -> None:
    with database.write() as connection:
        connection.execute(update(leases).where(leases.c.name == name).values(expires=expires))


def drop_expired_leases(database: Database, now: float) -> None:
    with database.write() as connection:
        connection.execute(delete(leases).where(leases.c.expires <= now))


def drop_secrets(database: Database, *names: str) -> None:
    with database.write() as connection:
        connection.execute(delete(secrets).where(secrets.c.name.in_(names)))


def secret(database: Database, name: str) -> str:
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
