"""DNS block and allow lists (RFC 5782), for the client and for the domains that a message names."""

import logging
import time
from contextlib import suppress
from ipaddress import IPv4Address
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from spamd.checks import Incoming, dns_lists
from spamd.checks.dns_lists import DnsList
from spamd.checks.resolver import DnsError, Resolver, reverse
from spamd.evidence import Signal
from spamd.mail.domains import domain_of, host_of, organisation, suffixes
from spamd.site import Site

if TYPE_CHECKING:
    from asyncio import Task

NAME = "dnsbl"
MAX_DOMAINS = 10  # of the links of one message
WAIT_SECONDS = 3.5  # after which the lists that have answered count, and the others do not
PROBE_SECONDS, DOUBT_SECONDS = 300, 10  # between the probes of a good list, and of one that has failed
REPROBE_WAIT_SECONDS = 0.25

_DETAILS = {
    dns_lists.CLIENT: "{list} lists the client {what} as a source of spam.",
    dns_lists.HOME_NETWORK: "{list} lists the client {what} in a network that should not send mail directly.",
    dns_lists.DOMAIN: "{list} lists {what} as used for spam or fraud.",
    dns_lists.ABUSED_DOMAIN: "{list} lists {what} as abused or doubtful.",
    dns_lists.ALLOWED: "{list} lists the client {what} as a known mail server.",
    dns_lists.TRUSTED: "{list} lists the client {what} as a mail server that hardly ever sends spam.",
}
_PRIVATE_ENDINGS = (".local", ".localdomain", ".localhost", ".internal", ".lan", ".home", ".corp", ".arpa")

log = logging.getLogger("spamd")


class _Standing:
    """Whether a list passed its probes. One that did not is told nothing about mail."""

    def __init__(self, one: DnsList) -> None:
        self.one = one
        self._fault: str | None = None  # None before the first probe ends
        self._probing: Task[None] | None = None
        self._probed_at, self._pause = 0.0, 0.0

    async def is_good(self, resolver: Resolver) -> bool:
        import asyncio

        is_due = not self._probing and time.monotonic() >= self._probed_at + self._pause
        if is_due:
            self._probing = asyncio.create_task(self._probe(resolver))
        if self._probing and (is_due or self._fault is None):
            await asyncio.wait([self._probing], timeout=None if self._fault is None else REPROBE_WAIT_SECONDS)
        return self._fault == ""

    def doubt(self) -> None:
        self._pause = DOUBT_SECONDS

    def note(self, fault: str) -> None:
        if fault and not self._fault:
            log.warning("the DNS list %s is ignored: %s", self.one.name, fault)
        elif self._fault and not fault:
            log.info("the DNS list %s works again", self.one.name)
        self._fault, self._probed_at = fault, time.monotonic()
        self._pause = DOUBT_SECONDS if fault else PROBE_SECONDS

    async def _probe(self, resolver: Resolver) -> None:
        try:
            self.note(await dns_lists.fault_of(self.one, resolver))
        finally:
            self._probing = None


_standings: WeakKeyDictionary[Resolver, list[_Standing]] = WeakKeyDictionary()


async def check(incoming: Incoming, site: Site, resolver: Resolver) -> list[Signal]:
    if not site.settings.dns.lists:
        return []
    import asyncio  # slow to import, and commands never get here

    if resolver not in _standings:
        _standings[resolver] = [*map(_Standing, dns_lists.named(site.settings.dns.lists))]
    subjects = _Subjects(incoming, site)
    lookups = [
        asyncio.create_task(_look_up(standing, what, labels, resolver))
        for standing in _standings[resolver]
        for what, labels in subjects.of(standing.one.kind).items()
    ]
    try:
        seconds = min(WAIT_SECONDS, incoming.deadline - time.monotonic() - 0.2)
        done = (await asyncio.wait(lookups, timeout=seconds))[0] if lookups else set()
    finally:
        for lookup in lookups:
            lookup.cancel()
    found = [signal for lookup in lookups if lookup in done for signal in lookup.result()]
    return list({signal.name: signal for signal in reversed(found)}.values())[::-1]  # each counts once


async def _look_up(standing: _Standing, what: str, labels: str, resolver: Resolver) -> list[Signal]:
    one = standing.one
    if not await standing.is_good(resolver):
        return []
    try:
        names = dns_lists.signals_in((await resolver.ask(f"{labels}.{one.zone}", "A")).records, one.kind)
        if names and await dns_lists.lists_everything(one, resolver):  # it may have begun to since its probe
            standing.note("it lists everything")
            return []
    except DnsError:
        standing.doubt()
        return []
    return [Signal(name, _DETAILS[name].format(list=one.name, what=what)) for name in names]


class _Subjects:
    """What the lists may be asked about one message, each with its labels in a query."""

    def __init__(self, incoming: Incoming, site: Site) -> None:
        origin, excerpt = incoming.origin, incoming.message.excerpt
        self._own = {*map(organisation, [*site.settings.users.all_domains, site.settings.hostname.lower()])}
        self._own |= {organisation(domain_of(to.address.lower())) for to in incoming.envelope.recipients}
        self._client = {origin.client: reverse(origin.client)} if origin.client else {}
        targets = [target.partition("://")[2] for target, _ in excerpt.link_texts]
        hosts = [*map(host_of, [*targets, *excerpt.links])]
        self._links = self._domains(hosts)
        self._addresses = {host: reverse(host) for host in filter(_is_public, hosts[:MAX_DOMAINS])}
        senders = domain_of(origin.sender or ""), domain_of(incoming.message.sender), origin.helo
        self._senders = self._domains([*map(host_of, senders)])

    def of(self, kind: dns_lists.Kind) -> dict[str, str]:
        if not kind.has_domains:
            return self._client
        senders, addresses = self._senders if kind.has_senders else {}, self._addresses
        return self._links | senders | (addresses if kind.has_addresses else {})

    def _domains(self, hosts: list[str]) -> dict[str, str]:
        names = (host for host in hosts if host[-1:].isalpha() or ".xn--" in host)
        public = (suffixes().privatesuffix(name) for name in names if not name.endswith(_PRIVATE_ENDINGS))
        domains = [domain for domain in dict.fromkeys(public) if domain and domain not in self._own]
        return {domain: domain for domain in domains[:MAX_DOMAINS]}


def _is_public(host: str) -> bool:
    with suppress(ValueError):
        return IPv4Address(host).is_global
    return False
