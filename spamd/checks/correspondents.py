"""Whether the recipient has written to this sender."""

from spamd.checks import Incoming
from spamd.evidence import Signal
from spamd.site import Site

NAME = "correspondent"


def check(incoming: Incoming, site: Site) -> list[Signal]:
    return []
