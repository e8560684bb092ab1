"""The log of verdicts."""

from collections.abc import Generator, Sequence
from itertools import chain

from sqlalchemy import ColumnElement, literal_column, select

from spamd.records import Decision
from spamd.store.database import Database
from spamd.store.tables import decisions

_INSERT = f"INSERT INTO decisions ({', '.join(Decision._fields)}) VALUES"
_TEXT: ColumnElement[str] = literal_column(
    "mailbox || ' ' || sender || ' ' || subject || '\n' || message_id || ' ' || queue_id || ' ' || scan_id"
)
_ROWS_PER_STATEMENT = 32


def add(database: Database, rows: Sequence[Decision]) -> None:
    """Many rows to a statement: one for each would take the interpreter's lock from the mail once a row."""
    places = f"({', '.join(['?' if database.is_sqlite else '%s'] * len(Decision._fields))})"
    whole = len(rows) - len(rows) % _ROWS_PER_STATEMENT
    # Only two sizes of statement, since the driver keeps each one that it has seen, compiled.
    with database.write() as connection:
        for lot, size in ((rows[:whole], _ROWS_PER_STATEMENT), (rows[whole:], 1)):
            if values := [tuple(chain.from_iterable(lot[at : at + size])) for at in range(0, len(lot), size)]:
                connection.exec_driver_sql(f"{_INSERT} {', '.join([places] * size)}", values)


def like(
    database: Database, patterns: Sequence[str], mailbox: str | None, before: int
) -> Generator[tuple[int, str], None, None]:
    """Newest first, the id and text of each decision that fits these LIKE patterns, in any ASCII case.

    The text is a line of addresses and subject, and a line of ids.
    """
    fits = _TEXT.like if database.is_sqlite else _TEXT.ilike
    query = select(decisions.c.id, _TEXT).where(decisions.c.id < before, *map(fits, patterns))
    query = query if mailbox is None else query.where(decisions.c.mailbox == mailbox)
    query = query.order_by(decisions.c.id.desc()).execution_options(stream_results=True)
    with database.read() as connection, connection.execute(query) as rows:
        yield from rows


def get(database: Database, ids: Sequence[int]) -> list[tuple[int, Decision]]:
    query = select(decisions).where(decisions.c.id.in_(ids)).order_by(decisions.c.id.desc())
    return [(row[0], Decision(*row[1:])) for row in database.rows(query)]


def exist(database: Database, mailbox: str) -> bool:
    return bool(database.column(select(decisions.c.id).where(decisions.c.mailbox == mailbox).limit(1)))


def prune(database: Database, before: float) -> None:
    database.delete_in_lots(decisions.c.id, decisions.c.created < before)
