"""What the site learns from its own mail."""

from spamd.evidence import Evidence
from spamd.judging.verdict import Verdict
from spamd.pipeline.counters import Counters
from spamd.site import Site


class Outgoing:
    def __init__(self, site: Site, counters: Counters) -> None:
        self._site, self._counters = site, counters

    def add(self, raw: bytes, evidence: Evidence, verdict: Verdict) -> None:
        pass
