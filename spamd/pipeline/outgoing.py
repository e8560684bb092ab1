"""What the site's own mail shows: whom its users write to, and whether an account sends spam."""

import time
from typing import NamedTuple

from spamd.evidence import Evidence
from spamd.judging.verdict import Category, Verdict
from spamd.learning import correspondents
from spamd.mail.envelope import Envelope
from spamd.mail.headers import header_end
from spamd.mail.message import read_head
from spamd.site import Site
from spamd.store import outgoing_spam

HEAD_BYTES = 20_000
MAX_WAITING = 2000  # messages; with the database down for long, the oldest are kept


class _Sent(NamedTuple):
    head: bytes
    envelope: Envelope
    is_spam: bool


class Outgoing:
    """`add` belongs to the event loop, and `write` to one other thread."""

    def __init__(self) -> None:
        self._waiting: list[_Sent] = []

    def add(self, raw: bytes, evidence: Evidence, verdict: Verdict) -> None:
        if len(self._waiting) < MAX_WAITING:
            head = raw[: min(header_end(raw), HEAD_BYTES)]
            self._waiting.append(_Sent(head, evidence.envelope, verdict.category is not Category.HAM))

    def write(self, site: Site) -> None:
        """What the database refuses waits for the next time."""
        sent, spam, shown = self._waiting[:], [], []
        for head, envelope, is_spam in sent:
            account, recipients = _account(envelope, site), [one.address for one in envelope.recipients]
            if envelope.sender or envelope.login:  # or it is a bounce
                text, by_machine = read_head(head)[1], not envelope.login
                shown += correspondents.shown_by(text, account, site, recipients, by_machine=by_machine)
            spam += [(account, len(recipients))] if is_spam and account else []
        correspondents.remember(site, shown)
        if spam:
            outgoing_spam.add(site.database, spam, time.time())
        del self._waiting[: len(sent)]


def _account(envelope: Envelope, site: Site) -> str:
    """The login's mailbox, since a user can write any sender. A bare login takes its own address's domain."""
    login, sender = map(site.mailboxes.name, (envelope.login, envelope.sender))
    return sender if login in ("", sender.rpartition("@")[0]) else login
