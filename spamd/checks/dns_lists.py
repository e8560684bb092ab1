"""The DNS lists that `dns.lists` can name, what their answers mean, and how a list is tested (RFC 5782)."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from spamd.checks.resolver import DnsError, Resolver

CLIENT, HOME_NETWORK = "dnsbl.client", "dnsbl.home-network"
DOMAIN, ABUSED_DOMAIN = "dnsbl.domain", "dnsbl.abused-domain"
ALLOWED, TRUSTED = "dnsbl.allowed", "dnsbl.trusted"


class Kind(NamedTuple):
    meaning: Callable[[int, int], str | None]  # the signal for the last two numbers of an answer
    has_domains: bool = False  # those of links; otherwise it lists clients
    has_senders: bool = False  # their domains too
    has_addresses: bool = False  # links to a bare IPv4 address too
    own_test: str = ""  # an entry that its operator offers for tests, beside the standard one


class DnsList(NamedTuple):
    zone: str
    name: str  # the zone without its key, for people
    kind: Kind


def _zen(group: int, code: int) -> str | None:
    if group == 0 and code in (10, 11):
        return HOME_NETWORK
    return CLIENT if group == 0 and (2 <= code <= 9 or code == 30) else None


def _dbl(group: int, code: int) -> str | None:
    if group == 1 and 102 <= code <= 199:
        return ABUSED_DOMAIN
    return DOMAIN if group == 1 and 2 <= code <= 99 else None


def _bits(bad: int, doubtful: int) -> Callable[[int, int], str | None]:
    return lambda _, code: DOMAIN if code & bad else ABUSED_DOMAIN if code & doubtful else None


def _dnswl(_: int, trust: int) -> str | None:
    return {0: ALLOWED, 1: ALLOWED, 2: TRUSTED, 3: TRUSTED}.get(trust)


_NICKNAMES = {
    "spamhaus": ("zen.spamhaus.org", "dbl.spamhaus.org"),
    "surbl": ("multi.surbl.org",),
    "uribl": ("multi.uribl.com",),
    "dnswl": ("list.dnswl.org",),
    "spamcop": ("bl.spamcop.net",),
}
_SPAMHAUS = r"(?:spamhaus\.org|dq\.spamhaus\.net)"
# Whatever comes before one of these zones is a subscriber's key.
_KNOWN = {
    rf"(?:zen|sbl|xbl|sbl-xbl|pbl)\.{_SPAMHAUS}": Kind(_zen),
    rf"dbl\.{_SPAMHAUS}": Kind(_dbl, True, has_senders=True, own_test="dbltest.com"),
    r"multi\.surbl\.org": Kind(_bits(8 | 16 | 64, 128), True, has_addresses=True, own_test="test.surbl.org"),
    r"multi\.uribl\.com": Kind(_bits(2, 4 | 8), True, has_addresses=True, own_test="test.uribl.com"),
    r"list\.dnswl\.org": Kind(_dnswl),
}
_OTHER = {
    "": Kind(lambda *_: CLIENT),
    "domains": Kind(lambda *_: DOMAIN, has_domains=True),
    "allow": Kind(lambda *_: ALLOWED),
}
_KEY = re.compile(r"^(?:[\w-]{20,}|[\w-]+(?=\.[\w-]+\.dq\.spamhaus\.net$))\.(?=.*\.)")


@cache
def named(entries: tuple[str, ...]) -> list[DnsList]:
    lists = {}
    for entry in entries:
        prefix, _, rest = entry.rpartition(":")
        keyed = f"{rest}.zen.dq.spamhaus.net", f"{rest}.dbl.dq.spamhaus.net"
        for zone in keyed if prefix == "spamhaus" else _NICKNAMES.get(entry, [rest]):
            lists[zone] = _recognise(zone) or DnsList(zone, _KEY.sub("", zone), _OTHER[prefix])
    return list(lists.values())


def _recognise(zone: str) -> DnsList | None:
    for pattern, kind in _KNOWN.items():
        if match := re.search(rf"(?:^|\.)({pattern})$", zone):
            return DnsList(zone, match[1], kind)
    return None


def signals_in(records: tuple[str, ...], kind: Kind) -> list[str]:
    return [signal for code in _codes(records) if (signal := kind.meaning(*code))]


def _codes(records: tuple[str, ...]) -> list[tuple[int, int]]:
    """Lists refuse with 127.0.0.1, 127.255.255.x and 127.x.x.255. A parked zone answers outside 127/8."""
    numbers = [[*map(int, record.split("."))] for record in records if record != "127.0.0.1"]
    return [(group, code) for net, high, group, code in numbers if net == 127 and 255 not in (high, code)]


async def fault_of(one: DnsList, resolver: Resolver) -> str:
    """Why a list cannot be believed, or nothing (RFC 5782 5)."""
    test = "test" if one.kind.has_domains else "2.0.0.127"
    try:
        records = (await resolver.ask(f"{test}.{one.zone}", "A", afresh=True)).records
        if one.kind.own_test and not records:
            records = (await resolver.ask(f"{one.kind.own_test}.{one.zone}", "A", afresh=True)).records
        if not records:
            return "it does not have its test entry"
        if not _codes(records):
            return f"it answers {records[0]}, which is a refusal or no list's code"
        return "it lists everything" if await lists_everything(one, resolver) else ""
    except DnsError as error:
        return f"it cannot be asked ({error})"


async def lists_everything(one: DnsList, resolver: Resolver) -> bool:
    never_listed = "invalid" if one.kind.has_domains else "1.0.0.127"
    return bool(_codes((await resolver.ask(f"{never_listed}.{one.zone}", "A", afresh=True)).records))
