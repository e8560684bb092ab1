"""The name of the machine that handed the message in."""

from spamd.checks import Incoming
from spamd.checks.resolver import Resolver
from spamd.evidence import Signal
from spamd.site import Site

NAME = "client"


async def check(incoming: Incoming, site: Site, resolver: Resolver) -> list[Signal]:
    return []
