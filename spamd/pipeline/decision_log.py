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

from spamd import SpamdError
from spamd.evidence import Evidence
from spamd.judging.verdict import Outcome
from spamd.mail.text import printable
from spamd.pipeline.counters import Counters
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
        self.scan_seconds: list[float] = []
        self._new: list[tuple[str, list[Decision]]] = []  # each message's client and rows
        self._unwritten: list[Decision] = []
        self._is_failing = False

    def add(self, scan_id: str, evidence: Evidence, outcomes: Sequence[Outcome]) -> None:
        if len(self._new) >= MAX_WAITING:
            self._counters.count_fault("decision-log")
        elif outcomes:
            self._new.append((evidence.envelope.client, _rows(scan_id, evidence, outcomes)))

    async def keep_writing(self, stop: asyncio.Event) -> None:
        """Runs beside the listeners. Set `stop` after they have finished."""
        while not stop.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), WRITE_SECONDS)
            await asyncio.to_thread(self.write)
        await asyncio.to_thread(self.write)

    def write(self) -> None:
        scans, seconds = _drain(self._new), _drain(self.scan_seconds)
        new = [row for _, rows in scans for row in rows]
        if new:
            log.info("%s", "\n".join(starmap(_log_line, scans)))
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
            if sample := _drain(self.sample):
                unreported.add(self._site.database, sample)
            self._is_failing = False
        except SpamdError as error:
            self._counters.count_fault("decision-log")
            if not self._is_failing:
                log.error("decisions are not being recorded: %s", error)
            self._is_failing = True


def _drain(items: list[T]) -> list[T]:
    """Leaves whatever another thread appends meanwhile."""
    taken = items[:]
    del items[: len(taken)]
    return taken


def _rows(scan_id: str, evidence: Evidence, outcomes: Sequence[Outcome]) -> list[Decision]:
    now, queue_id = time.time(), printable(evidence.envelope.queue_id, 60)
    about = evidence.sender, evidence.subject, evidence.message_id, queue_id
    rows, found = [], (evidence.identity, json.dumps(evidence.arrival()))
    for _, mailbox, verdict, action in outcomes:
        judged = str(verdict.category), verdict.probability, str(verdict.reason), str(action)
        rows.append(Decision(scan_id, now, mailbox, *about, *judged, *found))
    return rows


def _log_line(client: str, rows: list[Decision]) -> str:
    verdicts = [
        f"to={row.mailbox!r} {row.verdict} {row.probability:.4f} {row.reason} {row.action}" for row in rows
    ]
    first = rows[0]
    origin = f"queue={first.queue_id!r} client={client[:60]!r} from={first.sender!r}"
    return f"id={first.scan_id} {origin} {'; '.join(verdicts)}"
