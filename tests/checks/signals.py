"""How a check's test is written: the settings, a message, and the signals that it gives."""

import asyncio

from spamd.checks.gather import gather
from spamd.config import Settings
from spamd.mail.envelope import Envelope


def signals_of(message, envelope=Envelope(), **settings):  # noqa: B008
    return asyncio.run(gather(message.encode(), envelope, Settings(**settings))).signal_names
