"""From a message to its evidence. All I/O about a message happens here, before it is judged.

A check that raises or is late gives NAME.temperror, and the others still count. One that is
`async` may use the network, and so runs for live mail only.
"""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import cache
from inspect import iscoroutinefunction
from itertools import chain, filterfalse
from types import ModuleType

from spamd import SpamdError, StoreError
from spamd.checks import Incoming, authentication, gtube
from spamd.config import Settings
from spamd.evidence import Evidence, Signal, read_arrival
from spamd.mail.envelope import Envelope
from spamd.mail.message import Message, read_message
from spamd.mail.text import printable
from spamd.records import SITE
from spamd.site import Site
from spamd.store import direct

CHECKS = (gtube, authentication)
DEADLINE_SECONDS = 5.0  # for all of one message's checks together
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
    """Of stored mail: with the envelope and signals that it came with, while its decision is kept."""
    stored, arrivals = [Incoming(raw, read_message(raw), Envelope()) for raw in raws], {}
    with nullcontext() if to_learn else suppress(StoreError):  # judging goes on without the database
        arrivals = _arrivals(site, [one.message for one in stored], mailbox) if stored and site.exists else {}
    return [
        Evidence.of(one.message, *read_arrival(json.loads(arrival)))
        if (arrival := arrivals.get(one.message.identity))
        else Evidence.of(one.message, one.envelope, _check_offline(one, site.settings))
        for one in stored
    ]


def recall_one(site: Site, raw: bytes, mailbox: str = SITE, *, to_learn: bool = False) -> Evidence:
    if not raw.strip():
        raise SpamdError("the message is empty")
    return recall(site, [raw], mailbox, to_learn=to_learn)[0]


def _arrivals(site: Site, messages: list[Message], mailbox: str) -> dict[str, str]:
    stamped = [found[1] for message in messages if (found := _STAMPED_ID.search(message.head))]
    return dict(site.query(*direct.arrivals([message.identity for message in messages], stamped, mailbox)))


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
