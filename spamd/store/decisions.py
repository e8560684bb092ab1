"""The log of verdicts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from sqlalchemy import ColumnElement, Connection, func, select

from spamd.records import Decision
from spamd.store.database import Database
from spamd.store.tables import decisions

_INSERT = f"INSERT INTO decisions ({', '.join(Decision._fields)}) VALUES"
_LOCK = "hashtext('spamd decisions')"  # PostgreSQL's writers share it; SQLite's take turns anyway
_ROWS_PER_READ = 500
_ROWS_PER_STATEMENT = 32


def add(database: Database, rows: Sequence[Decision]) -> None:
    """Many rows to a statement: one for each would take the interpreter's lock from the mail once a row."""
    places = f"({', '.join(['?' if database.is_sqlite else '%s'] * len(Decision._fields))})"
    whole = len(rows) - len(rows) % _ROWS_PER_STATEMENT
    # Only two sizes of statement, since the driver keeps each one that it has seen, compiled.
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock_shared({_LOCK})")
        for lot, size in ((rows[:whole], _ROWS_PER_STATEMENT), (rows[whole:], 1)):
            if values := [tuple(chain.from_iterable(lot[at : at + size])) for at in range(0, len(lot), size)]:
                connection.exec_driver_sql(f"{_INSERT} {', '.join([places] * size)}", values)


@contextmanager
def alone(database: Database) -> Iterator[Connection]:
    """A transaction during which no decision is being added, so no lower id can show up after it."""
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK})")
        yield connection


def extent(connection: Connection) -> range:
    """From the oldest id to the newest."""
    ends = (select(end(decisions.c.id)).scalar_subquery() for end in (func.min, func.max))
    first, last = connection.execute(select(*ends)).one()
    return range(0) if first is None else range(first, last + 1)


def existing(connection: Connection, ids: range) -> Sequence[int]:
    return connection.scalars(select(decisions.c.id).where(_within(ids))).all()


def newest(database: Database, mailbox: str | None, ids: range) -> Iterator[tuple[int, Decision]]:
    """Read as they are taken. None stands for every mailbox."""
    while rows := _read(database, mailbox, _within(ids)):
        yield from rows
        ids = range(ids.start, rows[-1][0])


def get(database: Database, mailbox: str | None, ids: Sequence[int]) -> Iterator[tuple[int, Decision]]:
    """Like `newest`, of these falling ids."""
    for start in range(0, len(ids), _ROWS_PER_READ):
        yield from _read(database, mailbox, decisions.c.id.in_(ids[start : start + _ROWS_PER_READ]))


def exist(database: Database, mailbox: str) -> bool:
    return bool(database.column(select(decisions.c.id).where(decisions.c.mailbox == mailbox).limit(1)))


def prune(database: Database, before: float) -> None:
    database.delete_in_lots(decisions.c.id, decisions.c.created < before)


def _within(ids: range) -> ColumnElement[bool]:
    return decisions.c.id.between(ids.start, ids.stop - 1)


def _read(database: Database, mailbox: str | None, which: ColumnElement[bool]) -> list[tuple[int, Decision]]:
    query = select(decisions).where(which).order_by(decisions.c.id.desc()).limit(_ROWS_PER_READ)
    query = query if mailbox is None else query.where(decisions.c.mailbox == mailbox)
    return [(row[0], Decision._make(row[1:])) for row in database.rows(query)]
