"""Whether the domain in From answers for a message, by SPF, DKIM and DMARC.

Live mail is checked here, and none of its headers is believed. For stored mail the receiving server's record
stands in. Both give `Findings`, and `conclude` turns those into signals.
"""

from typing import TYPE_CHECKING

from spamd.checks import Incoming
from spamd.checks.authentication import recorded
from spamd.checks.authentication.findings import conclude
from spamd.evidence import Signal
from spamd.site import Site

if TYPE_CHECKING:
    from spamd.checks.resolver import Resolver

NAME = "auth"


async def check(incoming: Incoming, site: Site, resolver: "Resolver") -> list[Signal]:
    from spamd.checks.authentication import live  # slow to import, and commands never get here

    return conclude(await live.find(incoming, resolver))


def stored(incoming: Incoming, site: Site) -> list[Signal]:
    return conclude(recorded.find(incoming, site.settings.authentication.server_id))
