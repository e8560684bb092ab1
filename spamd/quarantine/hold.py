"""Holding mail, and looking at what is held. Given a mailbox, another's message counts as not held."""

import json
import time
from collections.abc import Iterable, Sequence
from typing import Any

from spamd import SpamdError
from spamd.checks.recall import recall
from spamd.evidence import AUTHENTICATED, Evidence
from spamd.judging.verdict import Outcome
from spamd.mail.envelope import Envelope, Recipient, Via
from spamd.mail.text import printable
from spamd.quarantine.campaigns import likeness_of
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
    once_each = {outcome.recipient.address.lower(): outcome for outcome in outcomes}  # RCPT may be repeated
    given = evidence.envelope
    queued = [given.queue_id] if given.queue_id and given.via is Via.SMTP else []
    for recipient, mailbox, verdict, _ in once_each.values():
        envelope = json.dumps([given.sender, given.parameters, *recipient, *queued])
        about = evidence.identity, envelope, evidence.sender, evidence.subject
        judged = verdict.category.value, verdict.probability, verdict.reason.value, verdict.points
        claims.append(Held(0, scan_id, now, mailbox, *about, *judged, **_author(evidence)))
    held.add(site.database, raw, claims, likeness_of(evidence))
    return True


def complete_older(site: Site, seconds: float) -> None:
    """Mail that was held before an upgrade has no campaign yet, and no sender's name. Does some of it."""
    deadline = time.monotonic() + seconds
    while older := held.without_campaign(site.database, 100):
        for lot in held.with_raws(site.database, [*{one.scan_id: one for one in older}.values()], 100):
            for claim, raw in lot:
                [evidence] = recall(site, [raw], claim.mailbox, to_learn=True)
                held.complete(site.database, claim._replace(**_author(evidence)), likeness_of(evidence))
                if time.monotonic() >= deadline:
                    return


def _author(evidence: Evidence) -> dict[str, Any]:
    return {"sender_name": evidence.sender_name, "authenticated": AUTHENTICATED in evidence.signal_names}


def fetch(
    site: Site, held_id: int, mailbox: str | None = None, *, or_hidden: bool = False
) -> tuple[Held, bytes]:
    found = held.get(site.database, held_id, mailbox)
    if found and (or_hidden or not found[0].hidden):
        return found
    raise NotHeld(held_id)


def find(site: Site, ids: Sequence[int], mailbox: str | None = None) -> list[Held]:
    """Those that are still stored, hidden or not."""
    return held.by_ids(site.database, ids, mailbox)


def listing(
    site: Site, mailbox: str | None, offset: int = 0, limit: int | None = None, *, hidden: bool = False
) -> list[Held]:
    return held.listing(site.database, mailbox, offset, limit, hidden=hidden)


def count(site: Site, mailbox: str | None, *, hidden: bool = False) -> int:
    return held.count(site.database, mailbox, hidden=hidden)


def envelope_of(claim: Held) -> Envelope:
    """It has a queue id only if it was held after the mail server's queue."""
    sender, parameters, *rest = json.loads(claim.envelope)
    return Envelope(sender, (Recipient(*rest[:2]),), parameters, queue_id="".join(rest[2:]))


def address_of(claim: Held) -> str:
    """That it was sent to, which may be an alias of its mailbox."""
    return printable(envelope_of(claim).recipients[0].address)
