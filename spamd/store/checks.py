"""Questions that only `spamd doctor` asks."""

from collections.abc import Sequence

from sqlalchemy import exists, select, text

from spamd.store.database import Database
from spamd.store.records import SITE, Source
from spamd.store.tables import decisions, feedback


def reporters_without_mail(database: Database, since: float) -> Sequence[str]:
    """The mailboxes that have reported since then, and for which no message was judged."""
    query = select(feedback.c.mailbox).where(
        feedback.c.created >= since,
        feedback.c.source.not_in((Source.TRAIN, Source.SETTLED)),
        feedback.c.mailbox != SITE,
        ~exists().where(decisions.c.mailbox == feedback.c.mailbox),
    )
    with database.read() as connection:
        return connection.scalars(query.distinct().order_by(feedback.c.mailbox)).all()


def encoding(database: Database) -> str:
    if database.is_sqlite:
        return "UTF8"
    with database.read() as connection:
        return str(connection.scalar(text("SHOW server_encoding")))
