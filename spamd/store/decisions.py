"""The log of verdicts."""

import time
from collections.abc import Sequence
from itertools import chain

from sqlalchemy import delete, select

from spamd.store.database import Database
from spamd.store.records import Decision
from spamd.store.tables import decisions

_INSERT = f"INSERT INTO decisions ({', '.join(Decision._fields)}) VALUES"
_ROWS_PER_STATEMENT = 32
_ROWS_PER_DELETION = 2000  # small enough to commit on a nearly full disk, and to keep no writer waiting


def add(database: Database, rows: Sequence[Decision]) -> None:
    """Many rows to a statement: one for each would take the interpreter's lock from the mail once a row."""
    places = f"({', '.join(['?' if database.is_sqlite else '%s'] * len(Decision._fields))})"
    whole = len(rows) - len(rows) % _ROWS_PER_STATEMENT
    # Only two sizes of statement, since the driver keeps each one that it has seen, compiled.
    with database.write() as connection:
        for lot, size in ((rows[:whole], _ROWS_PER_STATEMENT), (rows[whole:], 1)):
            if values := [tuple(chain.from_iterable(lot[at : at + size])) for at in range(0, len(lot), size)]:
                connection.exec_driver_sql(f"{_INSERT} {', '.join([places] * size)}", values)


def prune(database: Database, before: float) -> None:
    oldest = select(decisions.c.id).where(decisions.c.created < before).limit(_ROWS_PER_DELETION)
    while True:
        with database.write() as connection:
            if (
                connection.execute(delete(decisions).where(decisions.c.id.in_(oldest))).rowcount
                < _ROWS_PER_DELETION
            ):
                return
        time.sleep(0.005)
