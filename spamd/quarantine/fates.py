"""Where a message is that was held."""

import time
from collections.abc import Container, Sequence
from typing import NamedTuple

from spamd import DAY
from spamd.quarantine.hold import address_of
from spamd.records import Actor, Decision, Fate, Held, Step
from spamd.site import Site
from spamd.store import fates, held


class Whereabouts(NamedTuple):
    fate: Fate
    time: float
    actor: Actor | None  # None until somebody acts on it
    held_id: int | None  # while it is stored: held, or hidden and not yet expired


def whereabouts(site: Site, decisions: Sequence[Decision]) -> list[Whereabouts | None]:
    """For each of a page of decisions. None if it was never held, or let go before fates were recorded."""
    if not (scan_ids := [made.scan_id for made in decisions if made.action == "hold"]):
        return [None] * len(decisions)
    claims = held.of_scans(site.database, scan_ids)
    stored = {claim.id for claim in claims}
    found = {
        (claim.scan_id, claim.mailbox, _recipient(claim)): Whereabouts(
            Fate.HELD, claim.created, None, claim.id
        )
        for claim in claims
    }
    for step in fates.of_scans(site.database, scan_ids):
        held_id = step.held_id if step.held_id in stored else None
        where = Whereabouts(Fate(step.fate), step.created, Actor(step.actor), held_id)
        found[step.scan_id, step.mailbox, step.recipient] = where
    # Older decisions name no recipient.
    found = {(scan_id, mailbox, ""): where for (scan_id, mailbox, _), where in found.items()} | found
    return [
        found.get((made.scan_id, made.mailbox, made.recipient)) if made.action == "hold" else None
        for made in decisions
    ]


def decision_id(site: Site, claim: Held) -> int | None:
    """For as long as its decision is kept."""
    by_recipient = held.decision_ids(site.database, claim)
    return by_recipient.get(_recipient(claim), by_recipient.get(""))


def step_of(claim: Held, fate: Fate, actor: Actor, deed: str) -> Step:
    about = claim.id, claim.scan_id, claim.mailbox, _recipient(claim)
    return Step(*about, fate.value, actor.value, time.time(), deed)


def last_steps(site: Site, scan_ids: Sequence[str], among: Container[str] = tuple(Fate)) -> dict[int, Step]:
    """By held id."""
    return {step.held_id: step for step in fates.of_scans(site.database, scan_ids) if step.fate in among}


def kept_until(site: Site, claims: Sequence[Held]) -> dict[int, float]:
    """By held id: when it is delivered or, if it is hidden, removed."""
    until = {claim.id: claim.created + site.settings.quarantine.days * DAY for claim in claims}
    hidings = last_steps(site, [claim.scan_id for claim in claims if claim.hidden])
    for claim in claims:
        if claim.hidden and claim.id in hidings:
            until[claim.id] = max(until[claim.id], hidings[claim.id].created + held.HIDDEN_SECONDS)
    return until


def _recipient(claim: Held) -> str:
    """As in its decision."""
    return "" if (address := address_of(claim)) == claim.mailbox else address
