"""Holding mail, and looking at what is held. Given a mailbox, another's message counts as not held."""

import json
import time
from collections.abc import Iterable
from typing import Any

from spamd import SpamdError
from spamd.evidence import AUTHENTICATED, Evidence
from spamd.judging.verdict import Outcome
from spamd.mail.envelope import Envelope, Recipient
from spamd.mail.text import printable
from spamd.quarantine import campaigns
from spamd.records import Held
from spamd.site import Site
from spamd.store import held


class NotHeld(SpamdError):
    def __init__(self, held_id: int) -> None:
        super().__init__(f"no message {held_id} is held")


def hold(site: Site, scan_id: str, raw: bytes, evidence: Evidence, outcomes: Iterable[Outcome]) -> bool:
    """False for a message that is being let go and has come round again, which holding would loop."""
    now, claims = time.time(), []
    if held.is_on_its_way_out(site.database, evidence.identity, now):
        return False
    for recipient, mailbox, verdict, _ in outcomes:
        envelope = json.dumps([evidence.envelope.sender, evidence.envelope.parameters, *recipient])
        about = evidence.identity, envelope, evidence.sender, evidence.subject
        judged = verdict.category.value, verdict.probability, verdict.reason.value, verdict.points
        claims.append(Held(0, scan_id, now, mailbox, *about, *judged, **_author(evidence)))
    held.add(site.database, raw, claims, campaigns.sketch(evidence))
    return True


def _author(evidence: Evidence) -> dict[str, Any]:
    return {"sender_name": evidence.sender_name, "authenticated": AUTHENTICATED in evidence.signal_names}


def fetch(site: Site, held_id: int, mailbox: str | None = None) -> tuple[Held, bytes]:
    if found := held.get(site.database, held_id, mailbox):
        return found
    raise NotHeld(held_id)


def listing(site: Site, mailbox: str | None, offset: int = 0, limit: int | None = None) -> list[Held]:
    return held.listing(site.database, mailbox, offset, limit)


def count(site: Site, mailbox: str | None) -> int:
    return held.count(site.database, mailbox)


def envelope_of(claim: Held) -> Envelope:
    sender, parameters, *recipient = json.loads(claim.envelope)
    return Envelope(sender, (Recipient(*recipient),), parameters)


def recipient_of(claim: Held) -> str:
    """As in its decision: the address that it was sent to, if that is not the mailbox's name."""
    address = envelope_of(claim).recipients[0].address
    return "" if address == claim.mailbox else printable(address)
