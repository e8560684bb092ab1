"""From a message to its evidence. All I/O about a message happens here, before it is judged.

A check that raises or is late gives NAME.temperror, and the others still count. One that is
`async` may use the network, and so runs for live mail only.
"""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from inspect import iscoroutinefunction
from types import ModuleType

from spamd import SpamdError, StoreError
from spamd.checks import Incoming, authentication, gtube
from spamd.config import Settings
from spamd.evidence import Evidence, Signal
from spamd.mail.envelope import Envelope
from spamd.mail.message import read_message
from spamd.records import SITE
from spamd.site import Site
from spamd.store.direct import Rows

CHECKS = (gtube, authentication)
DEADLINE_SECONDS = 5.0  # for all of one message's checks together

log = logging.getLogger("spamd")


async def gather(raw: bytes, envelope: Envelope, settings: Settings) -> Evidence:
    """Of live mail."""
    incoming = Incoming(raw, read_message(raw), envelope)
    signals = _check_offline(incoming, settings)
    if remote := [check for check in CHECKS if _is_remote(check)]:
        import asyncio  # slow to import, and commands never get here

        asked = (asyncio.wait_for(check.check(incoming, settings), DEADLINE_SECONDS) for check in remote)
        for check, found in zip(remote, await asyncio.gather(*asked, return_exceptions=True), strict=True):
            signals += _failed(check, found) if isinstance(found, BaseException) else found
    return Evidence.of(incoming.message, envelope, signals)


def recall(site: Site, raws: Sequence[bytes], mailbox: str = SITE) -> list[Evidence]:
    """Of stored mail: with the envelope and signals that it came with, while its decision is kept."""
    stored = [Incoming(raw, read_message(raw), Envelope()) for raw in raws]
    recorded, evidence = _recorded(site, [one.message.identity for one in stored], mailbox), []
    for one in stored:
        known = recorded.get(one.message.identity) or (one.envelope, _check_offline(one, site.settings))
        evidence.append(Evidence.of(one.message, *known))
    return evidence


def recall_one(site: Site, raw: bytes, mailbox: str = SITE) -> Evidence:
    if not raw.strip():
        raise SpamdError("the message is empty")
    return recall(site, [raw], mailbox)[0]


@cache
def _is_remote(check: ModuleType) -> bool:
    return iscoroutinefunction(check.check)


def _check_offline(incoming: Incoming, settings: Settings) -> list[Signal]:
    signals: list[Signal] = []
    for check in CHECKS:
        try:
            signals += [] if _is_remote(check) else check.check(incoming, settings)
        except Exception as error:
            signals += _failed(check, error)
    return signals


def _recorded(site: Site, identities: list[str], mailbox: str) -> dict[str, tuple[Envelope, list[Signal]]]:
    """Of each message, its first arrival: for this mailbox, or else for any."""
    values = {f"i{place}": identity for place, identity in enumerate(identities)}
    sql = f"""SELECT identity, signals, envelope_sender, client, helo, login FROM decisions WHERE id IN (
        SELECT min(id) FROM decisions WHERE identity IN (:{", :".join(values)})
        GROUP BY identity, mailbox = :mailbox
    ) ORDER BY mailbox = :mailbox"""
    rows: Rows = ()
    with suppress(StoreError):  # judging goes on without the database
        rows = site.query(sql, values | {"mailbox": mailbox}) if values and site.exists else ()
    return {
        identity: (
            Envelope(sender, client=client, helo=helo, login=login),
            [*map(Signal._make, json.loads(signals or "[]"))],
        )
        for identity, signals, sender, client, helo, login in rows
    }


def _failed(check: ModuleType, error: BaseException) -> list[Signal]:
    if isinstance(error, TimeoutError):
        return [Signal(f"{check.NAME}.temperror", "It took too long.")]
    log.error("the %s check failed: %r", check.NAME, error)
    return [Signal(f"{check.NAME}.temperror", "It failed; see the log.")]
