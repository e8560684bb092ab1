"""From live mail to its evidence. All I/O about a message happens here, before it is judged.

The checks that are `async` use the network, and so run for live mail only. They go first, side by side,
and the others see what they found. A check that raises or is late gives NAME.temperror, and the others
still count.
"""

import logging
import time
from collections.abc import Callable, Sequence
from functools import cache
from inspect import iscoroutinefunction
from itertools import filterfalse
from types import ModuleType
from typing import TYPE_CHECKING

from spamd.checks import (
    Incoming,
    attachments,
    authentication,
    brands,
    client,
    correspondents,
    dnsbl,
    gtube,
    impersonation,
    links,
    route,
    sender,
    shape,
)
from spamd.checks.author import read_author
from spamd.checks.conditions import passed_tests
from spamd.evidence import Evidence, Signal
from spamd.mail.envelope import Envelope
from spamd.mail.message import read_message
from spamd.mail.text import printable
from spamd.site import Site

if TYPE_CHECKING:
    from spamd.checks.resolver import Resolver

CHECKS = (
    authentication,
    client,
    dnsbl,
    gtube,
    route,
    attachments,
    impersonation,
    brands,
    sender,
    links,
    shape,
    correspondents,
)
DEADLINE_SECONDS = 5.0  # for all of one message's attachments and checks together
DNS_SECONDS = 1.5  # of those, or a slow attachment would switch the network checks off

log = logging.getLogger("spamd")


async def gather(
    raw: bytes, envelope: Envelope, mailboxes: Sequence[str], site: Site, resolver: "Resolver"
) -> Evidence:
    deadline = time.monotonic() + DEADLINE_SECONDS
    if (message := read_message(raw)).files:
        from spamd.mail.attachments.summary import in_background

        message = await in_background(message, deadline - DNS_SECONDS * resolver.is_on)
    origin = route.trace(message, envelope, site.settings)
    incoming = Incoming(raw, message, envelope, origin, mailboxes, is_live=True, deadline=deadline)
    asks = resolver.is_on and not (origin.is_outgoing or origin.is_inside)
    return complete(incoming, await _ask_remote(incoming, site, resolver) if asks else [], site)


def complete(incoming: Incoming, signals: list[Signal], site: Site) -> Evidence:
    """Adds the checks that need no network to what the others found."""
    found, author = frozenset([signal.name for signal in signals]), None
    try:
        author = read_author(incoming.message, incoming.origin)
    except Exception as error:
        signals += _failed(sender, error)
    incoming = incoming._replace(found=found, author=author)
    for check in filterfalse(is_remote, CHECKS):
        signals += run(check, check.check, incoming, site)
    envelope, origin = incoming.envelope, incoming.origin
    if origin.client or origin.login:
        client, helo = (origin.client, origin.helo) if origin.client else (envelope.client, envelope.helo)
        envelope = envelope._replace(client=client, helo=helo, login=origin.login)
    evidence = Evidence.of(incoming.message, envelope, signals)
    rulebook = site.settings.rulebook
    return evidence._replace(passed=passed_tests(incoming, rulebook)) if rulebook.fields else evidence


@cache
def is_remote(check: ModuleType) -> bool:
    return iscoroutinefunction(check.check)


def run(
    check: ModuleType, function: Callable[[Incoming, Site], list[Signal]], incoming: Incoming, site: Site
) -> list[Signal]:
    try:
        signals = function(incoming, site)
        return [*map(_storable, signals)] if signals else []
    except Exception as error:
        return _failed(check, error)


async def _ask_remote(incoming: Incoming, site: Site, resolver: "Resolver") -> list[Signal]:
    from spamd.checks.side_by_side import side_by_side  # slow to import, and commands never get here

    async def ask(check: ModuleType) -> list[Signal]:
        try:
            return [*map(_storable, await check.check(incoming, site, resolver))]
        except Exception as error:
            return _failed(check, error)

    checks = [*filter(is_remote, CHECKS)]
    signals: list[Signal] = []
    for check, found in zip(checks, await side_by_side(incoming.deadline, map(ask, checks)), strict=True):
        signals += _failed(check, TimeoutError()) if found is None else found
    return signals


def _storable(signal: Signal) -> Signal:
    name, detail, domain, mailbox = signal
    if printable(both := detail + domain) == both:
        return signal
    return Signal(name, printable(detail), printable(domain), mailbox)


def _failed(check: ModuleType, error: Exception) -> list[Signal]:
    if not isinstance(error, TimeoutError):
        log.error("the %s check failed: %r", check.NAME, error)
    return [Signal(f"{check.NAME}.temperror", f"The {check.NAME} check failed, or took too long.")]
