"""Letting held mail go. A copy is removed only after the next hop took it."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spamd import DAY, RelayDown, SpamdError, StoreError
from spamd.evidence import read_arrival
from spamd.judging.stamp import make_stamp, server_id
from spamd.judging.verdict import Category, Reason, Verdict
from spamd.mail.envelope import Envelope, Recipient
from spamd.mail.headers import to_crlf
from spamd.quarantine import backoff
from spamd.quarantine.fates import step_of
from spamd.quarantine.hold import envelope_of
from spamd.records import Actor, Fate, Held, Step
from spamd.site import Site
from spamd.store import campaigns, fates, held, undelivered

Deliver = Callable[[Envelope, bytes], None]  # returns after the next hop's 250, else raises SpamdError
Stored = tuple[Held, bytes]

RELEASED = Verdict(Category.HAM, 0.0, Reason.RELEASED, 0.0)
# A commit for each message would take longer than its delivery. A crash duplicates one lot at most.
LOT_MESSAGES, LOT_SECONDS = 100, 0.5
RETRY_SECONDS = 2

log = logging.getLogger("spamd")


class Lot(NamedTuple):
    delivered: list[Stored]
    failed: list[tuple[Held, SpamdError]]  # these stay held


def expire(site: Site, deliver: Deliver, now: float) -> None:
    """Delivers, tagged, what nobody acted on. What the next hop refuses stays held, and is tried again.

    A next hop that is down gets one attempt in each round. That message goes to the back, in case it is
    the cause.
    """
    for held_id in undelivered.expired_in_turn(site.database, backoff.expiry(site, now), now):
        # Read again, since another node may have tried it meanwhile.
        claims = [one for one in held.by_ids(site.database, [held_id], None) if backoff.is_due(one, now)]
        for lot in let_go(site, claims, deliver, Actor.EXPIRY, "", Fate.EXPIRED):
            for _, error in lot.failed:
                log.warning("held message %d has expired but stays held: %s", held_id, error)
                if isinstance(error, RelayDown):
                    return


def deliver_tagged(
    site: Site, claims: Sequence[Held], deliver: Deliver, address: str = ""
) -> list[tuple[Held, SpamdError]]:
    """As at expiry, but now, and to this address if there is one. Gives those that stay held."""

    def redirect(envelope: Envelope, raw: bytes) -> None:
        deliver(envelope._replace(recipients=(Recipient(address),), queue_id=""), raw)

    way, fate = (redirect, Fate.REDIRECTED) if address else (deliver, Fate.JUNK)
    return [one for lot in let_go(site, claims, way, Actor.COMMAND, "", fate) for one in lot.failed]


def restorable_until(site: Site, claim: Held) -> float:
    """Of a message that is hidden now."""
    return max(claim.created + site.settings.quarantine.days * DAY, time.time() + held.HIDDEN_SECONDS)


def prune(site: Site, now: float) -> None:
    """Hidden mail is removed when it expires, and fates are kept as long as decisions."""
    expired = backoff.expiry(site, now)
    held.remove_hidden(site.database, expired, now)
    campaigns.prune(site.database, expired)
    fates.prune(site.database, now - site.settings.history.days * DAY)


def let_go(
    site: Site, claims: Sequence[Held], deliver: Deliver, actor: Actor, deed: str, fate: Fate = Fate.RELEASED
) -> Iterator[Lot]:
    """As ham if it is released, else as it was judged. One that fails does not stop the others."""
    for waiting in held.with_raws(site.database, claims, LOT_MESSAGES):
        while waiting:
            lot = _let_some_go(site, waiting, deliver, fate, actor, deed)
            waiting = waiting[len(lot.delivered) + len(lot.failed) :]
            yield lot


def _let_some_go(
    site: Site, waiting: list[Stored], deliver: Deliver, fate: Fate, actor: Actor, deed: str
) -> Lot:
    database, lot, started = site.database, Lot([], []), time.monotonic()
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
            _record(site, [step_of(claim, fate, actor, deed) for claim, _ in lot.delivered])
        if fate is not Fate.REDIRECTED:  # another address's refusal says nothing about its own
            backoff.note(site, [(claim, error) for claim, error in lot.failed if claim.id in ours])
        if left := ours - {claim.id for claim, _ in lot.delivered}:
            held.unclaim(database, [*left])
    return lot


def _record(site: Site, steps: Sequence[Step]) -> None:
    """Waits for the database while the claim lasts: what is not recorded by then is delivered again."""
    deadline = time.monotonic() + held.CLAIM_SECONDS
    while True:
        try:
            return fates.remove_delivered(site.database, steps)
        except StoreError as error:
            if time.monotonic() > deadline:
                raise
            log.warning("held mail was delivered, and waits to be recorded: %s", error)
            time.sleep(RETRY_SECONDS)


def _stamped(site: Site, claim: Held, raw: bytes, fate: Fate, decided: held.Decided | None) -> bytes:
    """With the results that it arrived with, for as long as its decision is kept."""
    flagged, alongside = fate is not Fate.RELEASED, site.settings.is_alongside
    judged = Verdict(Category(claim.verdict), claim.probability, Reason(claim.reason), claim.points)
    verdict = judged if flagged else RELEASED
    stamp = make_stamp(verdict, flagged=flagged, decision_id=claim.scan_id, alongside=alongside)
    signals = read_arrival(json.loads(decided.arrival))[1] if decided else []
    return stamp.with_results(server_id(site.settings), signals, alongside=alongside).apply(to_crlf(raw))
