"""A message becomes a label. Kept apart from the database, so that bulk training can do it on every core."""

from spamd.checks.authentication import is_authenticated
from spamd.config import Settings
from spamd.mail.message import Message
from spamd.store.records import Label, Source


def make_label(
    message: Message, mailbox: str, spam: bool, source: Source, created: float, settings: Settings
) -> Label:
    return Label(
        id=0,
        mailbox=mailbox,
        identity=message.identity,
        spam=spam,
        source=source.value,
        created=created,
        sender=message.sender,
        subject=message.subject,
        authenticated=is_authenticated(message, settings.authentication.server_id),
        content=message.excerpt.pack(),
    )
