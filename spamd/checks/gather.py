"""From a message to its evidence. All I/O about a message happens here, before it is judged.

A check that raises or is late gives NAME.temperror, and the others still count. One that is
`async` may use the network, and so runs for live mail only.
"""

import json
import logging
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

from spamd import SpamdError, StoreError
from spamd.checks import Incoming, authentication, gtube
from spamd.config import Settings
from spamd.evidence import ORIGIN, Evidence, Signal
from spamd.mail.envelope import Envelope
from spamd.mail.message import read_message
from spamd.records import SITE
from spamd.site import Site

CHECKS = (gtube, authentication)
DEADLINE_SECONDS = 5.0  # for all of one message's checks together

log = logging.getLogger("spamd")


async def gather(raw: bytes, envelope: Envelope, settings: Settings) -> Evidence:
    """Of live mail."""
    incoming = Incoming(raw, read_message(raw), envelope)
    found = {check: _start(check, incoming, settings) for check in CHECKS}
    if waiting := {check: work for check, work in found.items() if not isinstance(work, list)}:
        import asyncio  # slow to import, and commands never get here

        results = (asyncio.wait_for(work, DEADLINE_SECONDS) for work in waiting.values())
        for check, result in zip(
            waiting, await asyncio.gather(*results, return_exceptions=True), strict=True
        ):
            found[check] = _failed(check, result) if isinstance(result, BaseException) else result
    signals = [signal for each in found.values() if isinstance(each, list) for signal in each]
    return Evidence.of(incoming.message, incoming.message.identity, envelope, signals)


def recall(site: Site, raws: Sequence[bytes], mailbox: str = SITE) -> list[Evidence]:
    """Of stored mail: with the envelope and signals that it came with, while its decision is kept."""
    messages = [read_message(raw) for raw in raws]
    identities = [message.identity for message in messages]
    recorded, evidence = _recorded(site, identities, mailbox), []
    for raw, message, identity in zip(raws, messages, identities, strict=True):
        envelope, signals = recorded.get(identity) or _check_offline(
            Incoming(raw, message, Envelope()), site.settings
        )
        evidence.append(Evidence.of(message, identity, envelope, signals))
    return evidence


def recall_one(site: Site, raw: bytes, mailbox: str = SITE) -> Evidence:
    if not raw.strip():
        raise SpamdError("the message is empty")
    return recall(site, [raw], mailbox)[0]


def _check_offline(incoming: Incoming, settings: Settings) -> tuple[Envelope, list[Signal]]:
    signals = []
    for check in CHECKS:
        if isinstance(found := _start(check, incoming, settings), list):
            signals += found
        else:
            found.close()
    return incoming.envelope, signals


def _recorded(site: Site, identities: list[str], mailbox: str) -> dict[str, tuple[Envelope, list[Signal]]]:
    """Of each message, its first arrival: for this mailbox, or else for any."""
    values = {f"i{place}": identity for place, identity in enumerate(identities)}
    sql = f"""SELECT identity, signals, envelope_sender, client, helo, login FROM decisions WHERE id IN (
        SELECT min(id) FROM decisions WHERE identity IN (:{", :".join(values)})
        GROUP BY identity, mailbox = :mailbox
    ) ORDER BY mailbox = :mailbox"""
    recorded = {}
    with suppress(StoreError):  # judging goes on without the database
        for identity, signals, *origin in (
            site.query(sql, values | {"mailbox": mailbox}) if values and site.exists else ()
        ):
            envelope = Envelope(**dict(zip(ORIGIN, origin, strict=True)))
            recorded[identity] = envelope, [*map(Signal._make, json.loads(signals or "[]"))]
    return recorded


def _start(
    check: ModuleType, incoming: Incoming, settings: Settings
) -> list[Signal] | Coroutine[Any, Any, list[Signal]]:
    try:
        return check.check(incoming, settings)
    except Exception as error:
        return _failed(check, error)


def _failed(check: ModuleType, error: BaseException) -> list[Signal]:
    if isinstance(error, TimeoutError):
        return [Signal(f"{check.NAME}.temperror", "It took too long.")]
    log.error("the %s check failed: %r", check.NAME, error)
    return [Signal(f"{check.NAME}.temperror", "It failed; see the log.")]
