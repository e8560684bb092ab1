"""What a worker has to write down, gathered so that it is written in batches and off the hot path."""

import logging
import time
from collections import Counter
from typing import TypeVar

from spamd import SpamdError
from spamd.mail.text import printable
from spamd.pipeline.counters import Counters
from spamd.pipeline.scan import Scan
from spamd.site import Site
from spamd.store import decisions, unreported
from spamd.store.records import Decision, Unreported

MAX_WAITING = 20_000  # rows; with the database down for long, the newest are kept
MAX_WAITING_SAMPLE = 500

T = TypeVar("T")
log = logging.getLogger("spamd")


class Journal:
    """`add` belongs to the event loop, and `write` to one other thread."""

    def __init__(self, site: Site, counters: Counters) -> None:
        self._site, self._counters = site, counters
        self.sample: list[Unreported] = []
        self.scan_seconds: list[float] = []
        self._new: list[tuple[float, Scan]] = []
        self._unwritten: list[Decision] = []
        self._is_failing = False

    def add(self, scan: Scan) -> None:
        if len(self._new) >= MAX_WAITING:
            self._counters.count_fault("decision-log")
            return
        self._new.append((time.time(), scan._replace(raw=b"")))

    def write(self) -> None:
        scans, seconds = _drain(self._new), _drain(self.scan_seconds)
        new = [row for now, scan in scans for row in _rows(now, scan)]
        if new:
            log.info("%s", "\n".join([_log_line(scan) for _, scan in scans]))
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


def _rows(now: float, scan: Scan) -> list[Decision]:
    about = scan.sender, scan.subject, scan.message_id, printable(scan.envelope.queue_id, 60)
    return [
        Decision(scan.id, now, mailbox, *about, str(category), probability, str(reason), str(action))
        for _, mailbox, (category, probability, reason, _), action in scan.outcomes
    ]


def _log_line(scan: Scan) -> str:
    verdicts = [
        f"to={mailbox!r} {category!s} {probability:.4f} {reason!s} {action!s}"
        for _, mailbox, (category, probability, reason, _), action in scan.outcomes
    ]
    origin = (
        f"queue={scan.envelope.queue_id[:60]!r} client={scan.envelope.client[:60]!r} from={scan.sender!r}"
    )
    return f"id={scan.id} {origin} {'; '.join(verdicts)}"
