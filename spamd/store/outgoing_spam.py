"""Outgoing mail that looked like spam. Much of it from one account means that its password is stolen."""

from collections.abc import Sequence

from sqlalchemy import func, insert, select

from spamd import DAY
from spamd.records import Burst
from spamd.store.database import Database
from spamd.store.tables import outgoing_spam

BURST_MESSAGES, BURST_RECIPIENTS = 10, 100  # either, within a day


def add(database: Database, found: Sequence[tuple[str, int]], now: float) -> None:
    """For each message, its account and its number of recipients."""
    rows = [{"created": now, "mailbox": mailbox, "recipients": number} for mailbox, number in found]
    database.change(insert(outgoing_spam), rows)


def bursts(database: Database, now: float, limit: int) -> list[Burst]:
    """The largest first."""
    recipients = func.sum(outgoing_spam.c.recipients)
    query = (
        select(outgoing_spam.c.mailbox, func.count(), recipients)
        .where(outgoing_spam.c.created > now - DAY)
        .group_by(outgoing_spam.c.mailbox)
        .having((func.count() >= BURST_MESSAGES) | (recipients >= BURST_RECIPIENTS))
    )
    return [*map(Burst._make, database.rows(query.order_by(recipients.desc()).limit(limit)))]


def prune(database: Database, now: float) -> None:
    database.delete_in_lots(outgoing_spam.c.id, outgoing_spam.c.created < now - DAY)
