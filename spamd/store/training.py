"""What training asks of the database: to add labels that yield to reports, and samples to compare."""

import random
from collections.abc import Sequence

from sqlalchemy import exists, select

from spamd.records import SITE, Label, Selection, Source
from spamd.store.database import Database
from spamd.store.labels import Added, add_within, count_up, newest
from spamd.store.tables import decisions, labels, unreported

_IS_REPORT = labels.c.source.not_in((Source.TRAIN, Source.SETTLED))


def known(database: Database, mailbox: str) -> dict[str, bool | None]:
    """By identity, whether the mailbox was trained with a message as spam. None for a report."""
    query = select(labels.c.identity, labels.c.spam, _IS_REPORT).where(
        labels.c.mailbox == mailbox, labels.c.source != Source.SETTLED
    )
    return {identity: None if is_report else spam for identity, spam, is_report in database.rows(query)}


def add(database: Database, given: Sequence[Label]) -> Added:
    """Leaves out those that their mailbox, or the administrator, has reported as the opposite."""
    query = select(*labels.c["identity", "mailbox", "spam", "source"]).where(
        labels.c.identity.in_([label.identity for label in given])
    )
    with database.write() as connection:
        count_up(connection)  # so that no report comes between
        # Not by _IS_REPORT, which would let SQLite choose the index of sources.
        rows = connection.execute(query)
        reports = {row[:3] for row in rows if row.source not in (Source.TRAIN, Source.SETTLED)}
        unopposed = [
            label
            for label in given
            if reports.isdisjoint((label.identity, whose, not label.spam) for whose in (label.mailbox, SITE))
        ]
        return add_within(connection, unopposed)


def sample(database: Database, size: int, *, spam: bool) -> tuple[int, list[Label]]:
    """How many labels of that class people gave, and some of them at random; the same ones each time."""
    given = [source for source in Source if source != Source.SETTLED]
    ids = sorted(
        database.column(select(labels.c.id).where(labels.c.source.in_(given), labels.c.spam == spam))
    )
    chosen = random.Random(0).sample(ids, min(size, len(ids)))
    return len(ids), newest(database, Selection(ids=chosen), None)


def arrivals(database: Database, limit: int) -> list[tuple[str, bool, str]]:
    """Of the newest messages that nobody called spam: the subject, whether it passed, and its arrival."""
    is_spam = exists().where(labels.c.identity == decisions.c.identity, labels.c.spam)
    query = select(*decisions.c["identity", "subject", "verdict", "arrival"]).where(~is_spam)
    rows = database.rows(query.order_by(decisions.c.id.desc()).limit(limit))
    return [*{row.identity: (row.subject, row.verdict == "ham", row.arrival) for row in rows}.values()]


def unreported_vectors(database: Database, limit: int) -> list[bytes]:
    return database.column(select(unreported.c.vector).order_by(unreported.c.id.desc()).limit(limit))
