"""From live mail to its evidence. All I/O about a message happens here, before it is judged.

A check that raises or is late gives NAME.temperror, and the others still count. One that is
`async` may use the network, and so runs for live mail only.
"""

import logging
import time
from functools import cache
from inspect import iscoroutinefunction
from itertools import chain, filterfalse
from types import ModuleType

from spamd.checks import Incoming, attachments, authentication, gtube
from spamd.config import Settings
from spamd.evidence import Evidence, Signal
from spamd.mail.envelope import Envelope
from spamd.mail.message import read_message
from spamd.mail.text import printable

CHECKS = (gtube, authentication, attachments)
DEADLINE_SECONDS = 5.0  # for all of one message's attachments and checks together

log = logging.getLogger("spamd")


async def gather(raw: bytes, envelope: Envelope, settings: Settings) -> Evidence:
    deadline = time.monotonic() + DEADLINE_SECONDS
    if (message := read_message(raw)).files:
        from spamd.mail.attachments.summary import in_background

        message = await in_background(message, deadline)
    incoming = Incoming(raw, message, envelope)
    signals = check_offline(incoming, settings)
    if remote := [*filter(is_remote, CHECKS)]:
        import asyncio  # slow to import, and commands never get here

        async def ask(check: ModuleType) -> list[Signal]:
            try:
                found = await asyncio.wait_for(check.check(incoming, settings), deadline - time.monotonic())
                return [*map(_storable, found)]
            except Exception as error:
                return _failed(check, error)

        signals += chain.from_iterable(await asyncio.gather(*map(ask, remote)))
    return Evidence.of(incoming.message, envelope, signals)


@cache
def is_remote(check: ModuleType) -> bool:
    return iscoroutinefunction(check.check)


def check_offline(incoming: Incoming, settings: Settings) -> list[Signal]:
    signals: list[Signal] = []
    for check in filterfalse(is_remote, CHECKS):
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
