"""Holding mail and letting it go. A held copy is removed only after the next hop took it, or on request."""

import json
import logging
import time
from collections.abc import Callable, Iterable

from spamd import DAY, SpamdError
from spamd.judging.verdict import Category, Reason, Verdict
from spamd.learning.labels import report
from spamd.mail.envelope import Envelope, Recipient
from spamd.mail.headers import to_crlf
from spamd.mail.message import read_message
from spamd.pipeline.scan import Outcome, Scan, make_stamp
from spamd.quarantine import campaigns
from spamd.site import Site
from spamd.store import held
from spamd.store.records import Held, Source

Deliver = Callable[[Envelope, bytes], None]  # returns after the next hop's 250, else raises SpamdError

RELEASED = Verdict(Category.HAM, 0.0, Reason.RELEASED, 0.0)

log = logging.getLogger("spamd")


class NotHeld(SpamdError):
    def __init__(self, held_id: int) -> None:
        super().__init__(f"no message {held_id} is held")


def hold(site: Site, scan: Scan) -> bool:
    """False for a message that is being let go and has come round again, which holding would loop."""
    message = read_message(scan.raw)
    now, identity = time.time(), message.identity
    if held.is_on_its_way_out(site.database, identity, now):
        return False
    claims = [
        Held(
            id=0,
            scan_id=scan.id,
            created=now,
            mailbox=outcome.mailbox,
            identity=identity,
            envelope=_pack_envelope(scan, outcome),
            sender=scan.sender,
            subject=scan.subject,
            verdict=outcome.verdict.category.value,
            probability=outcome.verdict.probability,
            reason=outcome.verdict.reason.value,
            points=outcome.verdict.points,
        )
        for outcome in scan.held
    ]
    held.add(site.database, scan.raw, claims, campaigns.sketch(message.excerpt))
    return True


def withdraw(site: Site, scan: Scan, outcomes: Iterable[Outcome]) -> None:
    held.withdraw(site.database, scan.id, [_pack_envelope(scan, outcome) for outcome in outcomes])


def fetch(site: Site, held_id: int, mailbox: str | None = None) -> tuple[Held, bytes]:
    """With a mailbox, here and below, another's message counts as not held."""
    if found := held.get(site.database, held_id, mailbox):
        return found
    raise NotHeld(held_id)


def release(site: Site, held_id: int, deliver: Deliver, mailbox: str | None = None) -> None:
    """Delivers it as ham, and learns it as its recipient's ham."""
    claim, raw = fetch(site, held_id, mailbox)
    if raw.strip():
        report(site, raw, claim.mailbox, spam=False, source=Source.RELEASE)
    _let_go(site, claim, raw, RELEASED, deliver)


def confirm_spam(site: Site, held_id: int, source: Source, mailbox: str | None = None) -> None:
    """Learns it as its recipient's spam, and deletes it."""
    claim, raw = fetch(site, held_id, mailbox)
    if raw.strip():
        report(site, raw, claim.mailbox, spam=True, source=source)
    held.remove(site.database, claim.id)


def delete(site: Site, held_id: int, mailbox: str | None = None) -> None:
    held.remove(site.database, fetch(site, held_id, mailbox)[0].id)


def expire(site: Site, deliver: Deliver, now: float) -> None:
    """Delivers, tagged, what nobody acted on. What the next hop refuses stays held, and is tried again."""
    for held_id in held.expired(site.database, now - site.settings.quarantine.days * DAY):
        if found := held.get(site.database, held_id):
            claim, raw = found
            verdict = Verdict(Category(claim.verdict), claim.probability, Reason(claim.reason), claim.points)
            try:
                _let_go(site, claim, raw, verdict, deliver)
            except SpamdError as error:
                log.warning("held message %d has expired but stays held: %s", held_id, error)


def envelope_of(claim: Held) -> Envelope:
    sender, parameters, *recipient = json.loads(claim.envelope)
    return Envelope(sender, (Recipient(*recipient),), parameters)


def _pack_envelope(scan: Scan, outcome: Outcome) -> str:
    return json.dumps([scan.envelope.sender, scan.envelope.parameters, *outcome.recipient])


def _let_go(site: Site, claim: Held, raw: bytes, verdict: Verdict, deliver: Deliver) -> None:
    if not held.claim(site.database, claim.id, time.time()):
        raise SpamdError(f"message {claim.id} is being delivered already")
    flagged, alongside = verdict is not RELEASED, site.settings.headers.mode == "alongside"
    stamp = make_stamp(verdict, flagged=flagged, decision_id=claim.scan_id, alongside=alongside)
    try:
        deliver(envelope_of(claim), stamp.apply(to_crlf(raw)))
    except BaseException:
        held.unclaim(site.database, claim.id)
        raise
    held.remove(site.database, claim.id)
