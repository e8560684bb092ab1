"""From a message to its evidence. All I/O about a message happens here, before it is judged.

A check that raises or is late gives NAME.temperror, and the others still count. One that is
`async` may use the network, and so runs for live mail only.
"""

import json
import logging
import re
import time
from collections.abc import Sequence
from functools import cache
from inspect import iscoroutinefunction
from itertools import chain, filterfalse
from types import ModuleType

from spamd import SpamdError, StoreError
from spamd.checks import Incoming, authentication, gtube
from spamd.config import Settings
from spamd.evidence import Arrival, Evidence, Signal, read_arrival
from spamd.mail.envelope import Envelope
from spamd.mail.message import Message, read_message
from spamd.mail.text import printable
from spamd.records import SITE
from spamd.site import Site
from spamd.store import direct

CHECKS = (gtube, authentication)
DEADLINE_SECONDS = 5.0  # for all of one message's checks together
DATABASE_REST_SECONDS = 60.0
_STAMPED_ID = re.compile(r"X-Spamd-Verdict: [^\n]*id=([0-9a-f]{16})")

log = logging.getLogger("spamd")


async def gather(raw: bytes, envelope: Envelope, settings: Settings) -> Evidence:
    """Of live mail."""
    incoming = Incoming(raw, read_message(raw), envelope)
    signals = _check_offline(incoming, settings)
    if remote := [*filter(_is_remote, CHECKS)]:
        import asyncio  # slow to import, and commands never get here

        async def ask(check: ModuleType) -> list[Signal]:
            try:
                found = await asyncio.wait_for(check.check(incoming, settings), DEADLINE_SECONDS)
                return [*map(_storable, found)]
            except Exception as error:
                return _failed(check, error)

        signals += chain.from_iterable(await asyncio.gather(*map(ask, remote)))
    return Evidence.of(incoming.message, envelope, signals)


def recall(
    site: Site, raws: Sequence[bytes], mailbox: str = SITE, *, to_learn: bool = False
) -> list[Evidence]:
    """Of stored mail. What it cannot show by itself comes from its decision, for as long as that is kept."""
    messages, evidence = [read_message(raw) for raw in raws], []
    arrivals = _arrivals(site, messages, mailbox, to_learn)
    for raw, message in zip(raws, messages, strict=True):
        envelope, recorded = arrivals.get(message.identity) or (Envelope(), [])
        signals = _check_offline(Incoming(raw, message, envelope), site.settings)
        evidence.append(Evidence.of(message, envelope, list(dict.fromkeys(signals + recorded))))
    return evidence


def recall_one(site: Site, raw: bytes, mailbox: str = SITE, *, to_learn: bool = False) -> Evidence:
    if not raw.strip():
        raise SpamdError("the message is empty")
    return recall(site, [raw], mailbox, to_learn=to_learn)[0]


def _arrivals(site: Site, messages: list[Message], mailbox: str, to_learn: bool) -> dict[str, Arrival]:
    """A copy with no stamp may be a resend with other headers, so it gets only the remote checks' signals."""
    if not (messages and site.exists and (to_learn or time.monotonic() >= site.ask_again_at)):
        return {}
    stamps = [found[1] for message in messages if (found := _STAMPED_ID.search(message.head))]
    try:
        rows = site.query(
            *direct.arrivals([one.identity for one in messages], stamps, mailbox), migrate=to_learn
        )
    except StoreError:
        if to_learn:
            raise
        site.ask_again_at = time.monotonic() + DATABASE_REST_SECONDS  # judging goes on without it
        return {}
    local, arrivals = tuple(f"{check.NAME}." for check in filterfalse(_is_remote, CHECKS)), {}
    for identity, arrival, stamped in rows:
        envelope, signals = read_arrival(json.loads(arrival))
        arrivals[identity] = envelope, [one for one in signals if stamped or not one.name.startswith(local)]
    return arrivals


@cache
def _is_remote(check: ModuleType) -> bool:
    return iscoroutinefunction(check.check)


def _check_offline(incoming: Incoming, settings: Settings) -> list[Signal]:
    signals: list[Signal] = []
    for check in filterfalse(_is_remote, CHECKS):
        try:
            signals += map(_storable, check.check(incoming, settings))
        except Exception as error:
            signals += _failed(check, error)
    return signals


def _storable(signal: Signal) -> Signal:
    return Signal(str(signal.name), printable(str(signal.detail)))


def _failed(check: ModuleType, error: Exception) -> list[Signal]:
    if not isinstance(error, TimeoutError):
        log.error("the %s check failed: %r", check.NAME, error)
    return [Signal(f"{check.NAME}.temperror", "It failed, or took too long.")]
