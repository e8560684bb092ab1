"""The name of the machine that handed the message in: what DNS calls it, and what it calls itself."""

import re
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from spamd.checks import Incoming
from spamd.checks.resolver import DnsError, Resolver
from spamd.evidence import Signal
from spamd.mail.domains import organisation
from spamd.mail.networks import packed, read_address
from spamd.site import Site

NAME = "client"
MAX_NAMES = 5  # of one address

_DOMAIN = re.compile(r"(?:[\w-]+\.)+(?!localdomain$)[^\W\d][\w-]*")
_HOME_LINE = re.compile(
    r"dyn|dynamic|dynip|dhcp|dial(?:in|up)?|[a-z]?dsl|ppp(?:oe)?|pool|cable|cpe|broadband|res"
)
_SERVER = re.compile(r".*(?:mail|smtp).*|mx|mta|relay|out|outbound|static|fixed|business|biz")


async def check(incoming: Incoming, site: Site, resolver: Resolver) -> list[Signal]:
    if not (client := read_address(incoming.origin.client)):
        return []
    signals = []
    with suppress(DnsError):
        signals += await _judge_name(client, resolver)
    with suppress(DnsError):
        if fault := await _fault_of_helo(incoming.origin.helo.lower().rstrip("."), client, site, resolver):
            signals.append(Signal("client.bad-helo", f"The client introduced itself with {fault}."))
    return signals


async def _judge_name(client: IPv4Address | IPv6Address, resolver: Resolver) -> list[Signal]:
    """RFC 8601 3: a name counts only if it leads back to the address."""
    names = (await resolver.ask(_pointer(client.packed), "PTR")).records
    for name in names[:MAX_NAMES]:
        if await _leads_to(name, client, resolver):
            if not _is_dynamic(name, client.packed):
                return []
            return [Signal("client.dynamic-name", f"The client's name, {name}, is that of a home line.")]
    if len(names) > MAX_NAMES:
        return []
    what = "a name in DNS that does not lead back to it" if names else "no name in DNS"
    return [Signal("client.no-name", f"The client {client} has {what}.")]


@lru_cache(1024)
def _pointer(address: bytes) -> str:
    return ip_address(address).reverse_pointer


async def _leads_to(name: str, client: IPv4Address | IPv6Address, resolver: Resolver) -> bool:
    answer = await resolver.ask(name, "A" if client.version == 4 else "AAAA")
    return client.packed in map(packed, answer.records)


@lru_cache(1024)
def _is_dynamic(name: str, address: bytes) -> bool:
    """A provider numbers such names. Bulk senders number theirs too, but call them mail servers."""
    host = name.removesuffix(organisation(name))
    words, numbers = re.findall("[a-z]+", host), [int(number) for number in re.findall("[0-9]+", host)]
    if any(map(_SERVER.fullmatch, words)):
        return False
    spells_address = address.hex() in host or (
        len(address) == 4 and all(numbers.count(byte) >= address.count(byte) for byte in address)
    )
    return spells_address or (len(re.findall("[0-9]", host)) >= 3 and any(map(_HOME_LINE.fullmatch, words)))


async def _fault_of_helo(helo: str, client: IPv4Address | IPv6Address, site: Site, resolver: Resolver) -> str:
    """RFC 5321 4.1.4: it is the client's domain name, or its own address in brackets."""
    if not helo:
        return ""
    if address := read_address(helo.strip("[]").removeprefix("ipv6:")):
        return (
            "another machine's address" if address != client else "" if helo[0] == "[" else "a bare address"
        )
    if not _DOMAIN.fullmatch(helo):
        return "something that is not a domain name"
    is_ours = helo == site.settings.hostname.lower() or helo in site.settings.users.all_domains
    return "this site's own name" if is_ours and not await _leads_to(helo, client, resolver) else ""
