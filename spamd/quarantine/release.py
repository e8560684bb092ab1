"""Letting held mail go. A copy is removed only after the next hop took it."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spamd import DAY, SpamdError
from spamd.evidence import read_arrival
from spamd.judging.stamp import make_stamp, server_id
from spamd.judging.verdict import Category, Reason, Verdict
from spamd.mail.envelope import Envelope
from spamd.mail.headers import to_crlf
from spamd.quarantine.fates import step_of
from spamd.quarantine.hold import envelope_of
from spamd.records import Actor, Fate, Held
from spamd.site import Site
from spamd.store import campaigns, fates, held

Deliver = Callable[[Envelope, bytes], None]  # returns after the next hop's 250, else raises SpamdError
Stored = tuple[Held, bytes]

RELEASED = Verdict(Category.HAM, 0.0, Reason.RELEASED, 0.0)
# A commit for each message would take longer than its delivery. A crash duplicates one lot at most.
LOT_MESSAGES, LOT_SECONDS = 100, 0.5

log = logging.getLogger("spamd")


class Lot(NamedTuple):
    delivered: list[Stored]
    failed: list[tuple[Held, SpamdError]]  # these stay held


def expire(site: Site, deliver: Deliver, now: float) -> None:
    """Delivers, tagged, what nobody acted on. What the next hop refuses stays held, and is tried again."""
    for held_id in held.expired(site.database, now - site.settings.quarantine.days * DAY):
        for lot in let_go(site, held.by_ids(site.database, [held_id], None), deliver, Actor.EXPIRY, ""):
            for _, error in lot.failed:
                log.warning("held message %d has expired but stays held: %s", held_id, error)


def prune(site: Site, now: float) -> None:
    """Hidden mail is removed when it expires, and fates are kept as long as decisions."""
    expired = now - site.settings.quarantine.days * DAY
    held.remove_hidden(site.database, expired, now)
    campaigns.prune(site.database, expired)
    fates.prune(site.database, now - site.settings.history.days * DAY)


def let_go(site: Site, claims: Sequence[Held], deliver: Deliver, actor: Actor, deed: str) -> Iterator[Lot]:
    """As ham, or at expiry as it was judged. One that fails does not stop the others."""
    for waiting in held.with_raws(site.database, claims, LOT_MESSAGES):
        while waiting:
            lot = _let_some_go(site, waiting, deliver, actor, deed)
            waiting = waiting[len(lot.delivered) + len(lot.failed) :]
            yield lot


def _let_some_go(site: Site, waiting: list[Stored], deliver: Deliver, actor: Actor, deed: str) -> Lot:
    database, lot, started = site.database, Lot([], []), time.monotonic()
    fate = Fate.EXPIRED if actor is Actor.EXPIRY else Fate.RELEASED
    decided = held.decided(database, [claim for claim, _ in waiting])
    ours = held.claim(database, [claim.id for claim, _ in waiting], time.time())
    try:
        for claim, raw in waiting:
            try:
                if claim.id not in ours:
                    raise SpamdError(f"message {claim.id} is being settled already")
                stamped = _stamped(site, claim, raw, fate, decided.get((claim.scan_id, claim.mailbox)))
                deliver(envelope_of(claim), stamped)
                lot.delivered.append((claim, raw))
            except SpamdError as error:
                lot.failed.append((claim, error))
            if time.monotonic() - started > LOT_SECONDS:
                break
    finally:
        if lot.delivered:
            fates.remove_delivered(
                database, [step_of(claim, fate, actor, deed) for claim, _ in lot.delivered]
            )
        if left := ours - {claim.id for claim, _ in lot.delivered}:
            held.unclaim(database, [*left])
    return lot


def _stamped(site: Site, claim: Held, raw: bytes, fate: Fate, decided: held.Decided | None) -> bytes:
    """With the results that it arrived with, for as long as its decision is kept."""
    flagged, alongside = fate is Fate.EXPIRED, site.settings.is_alongside
    judged = Verdict(Category(claim.verdict), claim.probability, Reason(claim.reason), claim.points)
    verdict = judged if flagged else RELEASED
    stamp = make_stamp(verdict, flagged=flagged, decision_id=claim.scan_id, alongside=alongside)
    signals = read_arrival(json.loads(decided.arrival))[1] if decided else []
    return stamp.with_results(server_id(site.settings), signals, alongside=alongside).apply(to_crlf(raw))
