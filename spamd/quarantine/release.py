"""Letting held mail go. A copy is removed only after the next hop took it, or on request."""

import json
import logging
import time
from collections.abc import Callable

from spamd import DAY, SpamdError
from spamd.evidence import Signal, read_arrival
from spamd.judging.stamp import make_stamp, server_id
from spamd.judging.verdict import Category, Reason, Verdict
from spamd.learning.labels import report
from spamd.mail.envelope import Envelope
from spamd.mail.headers import to_crlf
from spamd.quarantine.hold import envelope_of, fetch
from spamd.records import Held, Source
from spamd.site import Site
from spamd.store import direct, held

Deliver = Callable[[Envelope, bytes], None]  # returns after the next hop's 250, else raises SpamdError

RELEASED = Verdict(Category.HAM, 0.0, Reason.RELEASED, 0.0)

log = logging.getLogger("spamd")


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


def _let_go(site: Site, claim: Held, raw: bytes, verdict: Verdict, deliver: Deliver) -> None:
    flagged, alongside = verdict is not RELEASED, site.settings.headers.mode == "alongside"
    stamp = make_stamp(verdict, flagged=flagged, decision_id=claim.scan_id, alongside=alongside)
    stamp = stamp.with_results(server_id(site.settings), _signals(site, claim), alongside=alongside)
    if not held.claim(site.database, claim.id, time.time()):
        raise SpamdError(f"message {claim.id} is being delivered already")
    try:
        deliver(envelope_of(claim), stamp.apply(to_crlf(raw)))
    except BaseException:
        held.unclaim(site.database, claim.id)
        raise
    held.remove(site.database, claim.id)


def _signals(site: Site, claim: Held) -> list[Signal]:
    """Those that it arrived with, for as long as its decision is kept."""
    rows = site.query(*direct.arrivals([claim.identity], [claim.scan_id], claim.mailbox))
    return next(
        (read_arrival(json.loads(arrival))[1] for _, arrival, is_stamped, _ in rows if is_stamped), []
    )
