"""DNS block and allow lists (RFC 5782)."""

from spamd.checks import Incoming
from spamd.checks.resolver import Resolver
from spamd.evidence import Signal
from spamd.site import Site

NAME = "dnsbl"


async def check(incoming: Incoming, site: Site, resolver: Resolver) -> list[Signal]:
    return []
