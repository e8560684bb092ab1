"""What a worker has to write down, gathered so that it is written in batches and off the hot path."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import starmap
from typing import TypeVar

from spamd.evidence import Evidence
from spamd.judging.grounds import Grounds
from spamd.judging.verdict import Outcome
from spamd.mail.excerpt import Excerpt
from spamd.mail.text import printable
from spamd.pipeline.counters import Counters
from spamd.pipeline.outgoing import Outgoing
from spamd.records import Decision, Unreported
from spamd.site import Site
from spamd.store import decisions, unreported

WRITE_SECONDS = 0.2
MAX_WAITING = 20_000  # rows; with the database down for long, the newest are kept
MAX_WAITING_SAMPLE = 500

T = TypeVar("T")
log = logging.getLogger("spamd")


class DecisionLog:
    """`add` belongs to the event loop, and `write` to one other thread."""

    def __init__(self, site: Site, counters: Counters) -> None:
        self._site, self._counters = site, counters
        self.sample: list[Unreported] = []
        self.outgoing = Outgoing()
        self.scan_seconds: list[float] = []
        self._new: list[tuple[float, str, Evidence, Sequence[Outcome], str]] = []
        self._unwritten: list[Decision] = []
        self._is_failing = False

    def add(self, scan_id: str, evidence: Evidence, outcomes: Sequence[Outcome], rival: str = "") -> None:
        if len(self._new) >= MAX_WAITING:
            self._counters.count_fault("decision-log")
        elif outcomes:
            brief = evidence._replace(excerpt=Excerpt(evidence.excerpt.subject))
            self._new.append((time.time(), scan_id, brief, outcomes, rival))

    async def keep_writing(self, stop: asyncio.Event) -> None:
        """Runs beside the listeners. Set `stop` after they have finished."""
        while not stop.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), WRITE_SECONDS)
            await asyncio.to_thread(self.write)
        await asyncio.to_thread(self.write)

    def write(self) -> None:
        scans, seconds = _drain(self._new), _drain(self.scan_seconds)
        new = [row for rows in starmap(_rows, scans) for row in rows]
        if new:
            log.info("%s", "\n".join([_log_line(*scan[1:4]) for scan in scans]))
            for (category, action), number in Counter((row.verdict, row.action) for row in new).items():
                self._counters.count_verdicts(category, action, number)
        if seconds:
            self._counters.count_scans(seconds)
        self._unwritten = (self._unwritten + new)[-MAX_WAITING:]
        del self.sample[:-MAX_WAITING_SAMPLE]
        try:
            if self._unwritten:
                decisions.add(self._site.database, self._unwritten)
                self._unwritten = []
            self.outgoing.write(self._site)
            if sample := _drain(self.sample):
                unreported.add(self._site.database, sample)
            self._is_failing = False
        except Exception as error:  # whatever it is, the next decisions must be written
            self._counters.count_fault("decision-log")
            if not self._is_failing:
                log.error("decisions are not being recorded: %s", error)
            self._is_failing = True


def _drain(items: list[T]) -> list[T]:
    """Leaves whatever another thread appends meanwhile."""
    taken = items[:]
    del items[: len(taken)]
    return taken


def _rows(
    now: float, scan_id: str, evidence: Evidence, outcomes: Sequence[Outcome], rival: str
) -> list[Decision]:
    about = evidence.sender, evidence.subject, evidence.message_id, printable(evidence.envelope.queue_id, 60)
    rows = []
    for recipient, mailbox, verdict, action in outcomes:
        judged = str(verdict.category), verdict.probability, str(verdict.reason), str(action)
        arrival = json.dumps(evidence._replace(signals=verdict.signals).arrival())
        address = "" if recipient.address == mailbox else printable(recipient.address)
        more = evidence.identity, arrival, address, evidence.sender_name, Grounds.of(verdict).pack(), rival
        rows.append(Decision(scan_id, now, mailbox, *about, *judged, *more))
    return rows


def _log_line(scan_id: str, evidence: Evidence, outcomes: Sequence[Outcome]) -> str:
    verdicts = [
        f"to={mailbox!r} {category!s} {probability:.4f} {reason!s} {action!s}"
        for _, mailbox, (category, probability, reason, *_), action in outcomes
    ]
    queue_id, client = evidence.envelope.queue_id[:60], evidence.envelope.client[:60]
    return f"id={scan_id} queue={queue_id!r} client={client!r} from={evidence.sender!r} {'; '.join(verdicts)}"
