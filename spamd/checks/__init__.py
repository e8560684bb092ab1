"""Checks find the facts about a message that its words do not show, and give them as signals.

`gather.py` lists them and runs them. Each has a NAME, and a function `check(incoming, site)`. One that
uses the network has `async check(incoming, site, resolver)`, and may have `stored(incoming, site)` too.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from spamd.mail.envelope import Envelope
from spamd.mail.message import Message

if TYPE_CHECKING:
    from spamd.checks.author import Author


class Origin(NamedTuple):
    """How a message reached the site, by the mail server's word or the site's own `Received` headers."""

    client: str = ""  # the public IP address that handed it to the site; empty if that is not known
    helo: str = ""  # what that client called itself
    sender: str | None = None  # the envelope's; empty for the null sender, None if it is not known
    login: str = ""  # whom the mail server authenticated, if anybody
    is_inside: bool = False  # it was written on one of the site's own machines, under the site's name
    is_outgoing: bool = False  # by a login, or from inside to the outside
    entry: str = ""  # the client for rules: private, or one of the site's machines, too


class Incoming(NamedTuple):
    raw: bytes
    message: Message
    envelope: Envelope
    origin: Origin = Origin()
    mailboxes: Sequence[str] = ()  # whom it is judged for
    is_live: bool = False
    deadline: float = 0.0  # on the monotonic clock, for live mail
    found: frozenset[str] = frozenset()  # the names of the network checks' signals, for the other checks
    author: "Author | None" = None  # for those too
