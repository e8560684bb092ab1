"""The test string that every spam filter calls spam."""

from spamd.checks import Incoming
from spamd.evidence import GTUBE_FOUND, Signal
from spamd.site import Site

NAME = "gtube"


def check(incoming: Incoming, site: Site) -> list[Signal]:
    return [Signal(GTUBE_FOUND, "It holds the spam test string.")] if incoming.message.has_gtube else []
