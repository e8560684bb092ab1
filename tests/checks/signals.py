"""How a check's test is written: the settings, a message, and the signals that it gives."""

import asyncio

from spamd.checks.gather import gather
from spamd.checks.recall import recall_one
from spamd.checks.resolver import Resolver
from spamd.mail.envelope import Envelope
from tests.support import nowhere


def signals_of(message, envelope=Envelope(), only="", **settings):  # noqa: B008
    """Of live mail, those whose names start with `only`. No DNS is asked unless `dns` names a server."""
    site = nowhere(**settings)
    mailboxes = [site.mailboxes.name(recipient.address) for recipient in envelope.recipients]

    async def arrive():
        return await gather(_bytes(message), envelope, mailboxes, site, Resolver(site.settings.dns))

    return [name for name in asyncio.run(arrive()).signal_names if name.startswith(only)]


def stored_signals_of(message, only="", **settings):
    names = recall_one(nowhere(**settings), _bytes(message)).signal_names
    return [name for name in names if name.startswith(only)]


def _bytes(message):
    return message if isinstance(message, bytes) else message.encode()
