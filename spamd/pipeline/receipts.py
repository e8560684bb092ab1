"""Who has a message already, when its client tries it again.

A message may leave as several copies, but its client gets one answer. If that must be "try again" after a
copy went out, those recipients get a receipt in the database, so that any node leaves them out next time.
Nothing here raises: without the database, the worst is a duplicate.
"""

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from spamd import DAY
from spamd.judging.verdict import Outcome
from spamd.pipeline.scan import Scan
from spamd.site import Site
from spamd.store import receipts

KEPT_SECONDS = 7 * DAY  # senders give up after about five (RFC 5321, 4.5.4.1)
DATABASE_SECONDS = 5.0

T = TypeVar("T")
log = logging.getLogger("spamd")


class Receipts:
    def __init__(self, site: Site) -> None:
        self._site, self._thread = site, ThreadPoolExecutor(1, "receipts")

    async def give(self, scan: Scan, outcomes: Sequence[Outcome]) -> None:
        if names := [_name(scan, outcome) for outcome in outcomes]:
            await self._ask(lambda: receipts.add(self._site.database, names, time.time(), KEPT_SECONDS))

    async def redeem(self, scan: Scan) -> list[Outcome]:
        """Those who got their copy at an earlier try. If this one fails too, give them receipts again."""
        named = [(_name(scan, outcome), outcome) for outcome in scan.passed_on]
        names = [name for name, _ in named]
        found = set(await self._ask(lambda: receipts.redeem(self._site.database, names, time.time())) or ())
        return [outcome for name, outcome in named if name in found]

    async def _ask(self, question: Callable[[], T]) -> T | None:
        try:
            return await asyncio.wait_for(
                asyncio.wrap_future(self._thread.submit(question)), DATABASE_SECONDS
            )
        except Exception as error:
            log.error("a retry may make a duplicate: %s", str(error) or "the database does not answer")
            return None


def _name(scan: Scan, outcome: Outcome) -> str:
    about = scan.evidence.identity, scan.evidence.envelope.sender, outcome.recipient.address
    return f"receipt {hashlib.sha256(ascii(about).encode()).hexdigest()}"
