"""Held mail in bulk: picking it, and copying it out."""

import time
from collections.abc import Iterator, Sequence
from math import inf

from spamd.mail.text import printable
from spamd.quarantine.backoff import expiry
from spamd.quarantine.hold import address_of, envelope_of, listing
from spamd.quarantine.release import LOT_MESSAGES
from spamd.records import Held
from spamd.site import Site
from spamd.store import held


def matching(
    site: Site, *, hidden: bool, user: str | None, overdue: bool, undeliverable: bool, before: float | None
) -> list[Held]:
    """Those that meet every condition, oldest first. An alias is not followed: it may be a leaver's."""
    latest = min(inf if before is None else before, expiry(site, time.time()) if overdue else inf)
    claims = listing(site, None if user is None else site.mailboxes.plain(user), hidden=hidden)
    return sorted(one for one in claims if one.created < latest and (one.refusals or not undeliverable))


def exported(site: Site, claims: Sequence[Held]) -> Iterator[bytes]:
    """Each message as it came, under its envelope."""
    for lot in held.with_raws(site.database, claims, LOT_MESSAGES):
        for claim, raw in lot:
            end = "\r\n" if raw[: raw.find(b"\n")].endswith(b"\r") else "\n"
            sender = printable(envelope_of(claim).sender)
            yield f"Return-Path: <{sender}>{end}X-Original-To: {address_of(claim)}{end}".encode() + raw
