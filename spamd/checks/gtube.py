"""The test string that every spam filter calls spam."""

from spamd.checks import Incoming
from spamd.config import Settings
from spamd.evidence import GTUBE_FOUND, Signal

NAME = "gtube"


def check(incoming: Incoming, settings: Settings) -> list[Signal]:
    return [Signal(GTUBE_FOUND)] if incoming.message.has_gtube else []
