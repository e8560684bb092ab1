"""A mailbox's rows in every table that has a `mailbox` column, and other people's rows that may name it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Table, Text, delete, func, or_, select, tuple_, union, update

from spamd.records import Held, Label, Source
from spamd.store.database import Database
from spamd.store.held import in_lots, remove_where
from spamd.store.labels import count_up
from spamd.store.tables import decisions, held, labels, leases, list_entries, metadata

Names = Sequence[str]  # under which one mailbox's rows are filed
Row = dict[str, Any]

OWNED = [table for table in metadata.sorted_tables if "mailbox" in table.c]
# Accounts of what happened, in which text can be blanked. Labels and held mail need more care.
LOGS = [table.name for table in OWNED if "id" in table.c and table not in (labels, held)]

_LOT, _HELD_LOT = 500, 20  # rows, so that no writer is kept waiting
_NO_TEXT = ("mailbox", "identity", "scan_id")


def mailboxes(database: Database) -> list[str]:
    return database.column(union(*(select(table.c.mailbox).distinct() for table in OWNED)))


def count(database: Database, names: Names) -> dict[str, int]:
    """By table, without those that have none."""
    queries = {table.name: select(func.count()).where(table.c.mailbox.in_(names)) for table in OWNED}
    return {name: number for name, query in queries.items() if (number := database.column(query)[0])}


def remove(database: Database, names: Names) -> None:
    """A held message itself stays for as long as it is held for somebody else."""
    for ids in in_lots(database.column(select(held.c.id).where(held.c.mailbox.in_(names))), _HELD_LOT):
        with database.write() as connection:
            remove_where(connection, held.c.id.in_(ids))
    for table in (table for table in OWNED if table is not held):
        key = table.primary_key.columns
        lot = select(*key).where(table.c.mailbox.in_(names)).limit(_LOT)
        while database.rows(lot.limit(1)):
            with database.write() as connection:
                count_up(connection, removals=1)  # so the models follow in the end, even if this is cut short
                connection.execute(delete(table).where(tuple_(*key).in_(lot)))
    for name in names:
        database.change(delete(leases).where(leases.c.name.endswith(f" {name}", autoescape=True)))
    with database.write() as connection:
        count_up(connection, preferences=1, forgettings=1)


def messages_of(database: Database, names: Names) -> set[str]:
    """The identities of all that the mailbox has received or labelled."""
    queries = (
        select(table.c.identity).where(table.c.mailbox.in_(names)) for table in (decisions, labels, held)
    )
    return set(database.column(union(*queries))) - {""}


def shared_decisions(database: Database, names: Names) -> tuple[int, float | None]:
    """How many decisions of others are on a message that this mailbox got too, and when the last was made."""
    own = select(decisions.c.identity).where(decisions.c.mailbox.in_(names), decisions.c.identity != "")
    are_shared = decisions.c.identity.in_(own), decisions.c.mailbox.not_in(names), decisions.c.subject != ""
    return database.rows(select(func.count(), func.max(decisions.c.created)).where(*are_shared))[0]


def others_texts(
    database: Database, log: str, names: Names, words: Sequence[str]
) -> Iterator[tuple[int, Row]]:
    """The id and the texts of each row that has one of these words, which are in small ASCII letters."""
    table = metadata.tables[log]
    texts = [column for column in table.c if isinstance(column.type, Text) and column.name not in _NO_TEXT]
    has_word = [func.lower(column).contains(word, autoescape=True) for column in texts for word in words]
    for row in _others(database, table, names, or_(*has_word)) if has_word else ():
        yield row.id, {column.name: getattr(row, column.name) for column in texts}


def others_labels(database: Database, names: Names) -> Iterator[Label]:
    """Without settled mail, which has no text."""
    return map(Label._make, _others(database, labels, names, labels.c.source != Source.SETTLED))


def others_held(database: Database, names: Names) -> Iterator[Held]:
    return map(Held._make, _others(database, held, names))


def others_entries(database: Database, names: Names) -> Sequence[tuple[str, str, bool]]:
    """The mailbox, the address, and whether it is allowed."""
    is_address = list_entries.c.pattern.contains("@")
    return database.rows(select(list_entries).where(list_entries.c.mailbox.not_in(names), is_address))


def rewrite(database: Database, name: str, changes: Mapping[int, Row]) -> None:
    """Gives the rows of this table, by id, new values."""
    table = metadata.tables[name]
    for ids in in_lots([*changes], _LOT):
        with database.write() as connection:
            for number in ids:
                connection.execute(update(table).where(table.c.id == number), changes[number])


def _others(database: Database, table: Table, names: Names, *which: ColumnElement[bool]) -> Iterator[Any]:
    query = select(table).where(table.c.mailbox.not_in(names), *which).order_by(table.c.id).limit(_LOT)
    last = 0
    while rows := database.rows(query.where(table.c.id > last)):
        yield from rows
        last = rows[-1].id
