"""Where a message comes from: outside, the site's own machines, or a user who logged in."""

from spamd.checks import Incoming, Origin
from spamd.config import Settings
from spamd.evidence import OUTGOING, Signal
from spamd.mail.envelope import Envelope
from spamd.mail.message import Message
from spamd.site import Site

NAME = "route"


def trace(message: Message, envelope: Envelope, settings: Settings) -> Origin:
    """Of live mail."""
    sender = envelope.sender if envelope.client else None
    return Origin(envelope.client, envelope.helo, sender, envelope.login, is_outgoing=bool(envelope.login))


def trace_stored(message: Message, settings: Settings) -> Origin:
    """Of stored mail that spamd has no record of."""
    return Origin()


def check(incoming: Incoming, site: Site) -> list[Signal]:
    if incoming.origin.is_outgoing:
        return [Signal(OUTGOING, "One of the site's users or machines sent it.")]
    return [Signal("route.inside", "One of the site's machines wrote it.")] * incoming.origin.is_inside
