"""The sample of delivered ham that waits to settle."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, func, insert, select

from spamd.records import Label, Source, Unreported
from spamd.store.database import Database
from spamd.store.labels import add_within, count_up
from spamd.store.tables import labels, unreported


def add(database: Database, sample: Sequence[Unreported]) -> None:
    database.change(insert(unreported), [one._asdict() for one in sample])


def due(database: Database, before: float, limit: int) -> dict[int, Unreported]:
    query = select(unreported).where(unreported.c.created <= before).order_by(unreported.c.created)
    return {row.id: Unreported(*row[1:]) for row in database.rows(query.limit(limit))}


def reporters(database: Database, mailboxes: Collection[str], since: float) -> set[str]:
    """Those of the mailboxes that have reported spam, one message at a time, since then."""
    query = select(labels.c.mailbox).where(
        labels.c.mailbox.in_(mailboxes),
        labels.c.spam,
        labels.c.source != Source.TRAIN,
        labels.c.created >= since,
    )
    return set(database.column(query.distinct()))


def settled_by_sender(database: Database, since: float) -> dict[str, int]:
    query = select(labels.c.sender, func.count()).where(
        labels.c.source == Source.SETTLED, labels.c.spam.is_(False), labels.c.created >= since
    )
    return dict(database.rows(query.group_by(labels.c.sender)))


def settle(database: Database, examined: Collection[int], settled: Sequence[Label]) -> None:
    """Ends the wait of the examined rows, and makes labels of those that drew no report meanwhile."""
    with database.write() as connection:
        count_up(connection)
        are_examined = unreported.c.id.in_(examined)
        waiting = set(connection.scalars(select(unreported.c.identity).where(are_examined)))
        connection.execute(delete(unreported).where(are_examined))
        add_within(connection, [label for label in settled if label.identity in waiting])


def trim_settled(database: Database, keep: int, slack: int) -> None:
    """Drops the oldest settled labels, in lots, since each lot costs a rebuild."""
    newest_first = select(labels.c.id).where(labels.c.source == Source.SETTLED).order_by(labels.c.id.desc())
    ids = database.column(newest_first)
    if len(ids) > keep + slack:
        with database.write() as connection:
            count_up(connection, removals=1)
            connection.execute(
                delete(labels).where(labels.c.source == Source.SETTLED, labels.c.id <= ids[keep])
            )
