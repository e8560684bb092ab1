"""All that a listener needs: judge a message for its recipients, hold it, record it, take a report.

Nothing here can lose mail. If judging fails the message passes unfiltered; if holding fails it is tagged.
"""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

from spamd import SpamdError
from spamd.judging.verdict import Action, Category, Reason, Verdict
from spamd.learning.labels import forget_message, report
from spamd.learning.settling import Sampler
from spamd.mail.envelope import Envelope, Recipient
from spamd.mail.message import read_message
from spamd.pipeline.counters import Counters
from spamd.pipeline.decision_log import Journal
from spamd.pipeline.scan import Outcome, Scan
from spamd.quarantine import release as quarantine
from spamd.site import Site
from spamd.store.records import SITE, Source

UNFILTERED = Verdict(Category.HAM, 0.0, Reason.ERROR, 0.0)
JOURNAL_SECONDS = 0.2
HOLD_SECONDS = 30.0  # for a database that has frozen, and so gives no error
DATABASE_REST_SECONDS = 10.0  # after it failed, mail is tagged at once instead of waiting for it in turn
_NOBODY = (Recipient(""),)

T = TypeVar("T")
log = logging.getLogger("spamd")


def action_for(category: Category, mailbox: str, site: Site) -> Action:
    if category is Category.HAM:
        return Action.DELIVER
    settings = site.settings
    if chosen := (settings.actions.spam if category is Category.SPAM else settings.actions.quarantine):
        return Action(chosen)
    # Holding is the default only where a digest will tell the recipient.
    return Action.HOLD if settings.digest.sender and site.mailboxes.is_local(mailbox) else Action.TAG


class Service:
    def __init__(self, site: Site, counters: Counters | None = None) -> None:
        self.settings = site.settings
        self._site, self._counters = site, counters or Counters()
        self._alongside = site.settings.headers.mode == "alongside"
        self._journal, self._sampler = Journal(site, self._counters), Sampler()
        self._holding = ThreadPoolExecutor(2, "hold")
        self._reporting = ThreadPoolExecutor(4, "report")
        self._hold_again_at = self._complain_again_at = 0.0

    def scan(
        self, raw: bytes, envelope: Envelope, *, can_hold: bool = False, can_reject: bool = False
    ) -> Scan:
        started = time.perf_counter()
        scan_id = f"{random.getrandbits(64):016x}"
        recipients = envelope.recipients or _NOBODY
        mailboxes = [self._site.mailboxes.name(recipient.address) for recipient in recipients]
        message = None
        try:
            message = read_message(raw)
            about = message.sender, message.subject, message.message_id
            case = self._site.case(message, envelope.sender)
            verdicts = [case.judge(mailbox) for mailbox in mailboxes]
            if self.settings.learning.settle:
                # One recipient stands for all, or a message to many would count many times.
                for mailbox, verdict in zip(mailboxes, verdicts, strict=True):
                    if sampled := self._sampler.consider(case, mailbox, verdict, time.time()):
                        self._journal.sample.append(sampled)
                        break
        except Exception:
            self._note_failed_scan(scan_id, in_model=message is not None)
            about, verdicts = ("", "", ""), [UNFILTERED] * len(recipients)

        actions = [
            action_for(one.category, name, self._site) for one, name in zip(verdicts, mailboxes, strict=True)
        ]
        if Action.REJECT in actions and not (can_reject and set(actions) == {Action.REJECT}):
            actions = _tag_instead(Action.REJECT, actions)
        if Action.HOLD in actions and not (can_hold and SITE not in mailboxes):
            actions = _tag_instead(Action.HOLD, actions)
        outcomes = tuple(map(Outcome, recipients, mailboxes, verdicts, actions))
        self._journal.scan_seconds.append(time.perf_counter() - started)
        return Scan(scan_id, raw, envelope, outcomes, self._alongside, *about)

    async def hold(self, scan: Scan) -> Scan:
        """Stores it for the recipients whose action is to hold, or else gives a scan that tags it."""
        try:
            if await asyncio.wait_for(_in_thread(self._holding, self._try_to_hold, scan), HOLD_SECONDS):
                return scan
        except TimeoutError:  # should the database still store it, that is only a duplicate
            self._note_failed_hold("the database does not answer")
        actions = _tag_instead(Action.HOLD, [outcome.action for outcome in scan.outcomes])
        changed = (
            outcome._replace(action=action) for outcome, action in zip(scan.outcomes, actions, strict=True)
        )
        return scan._replace(outcomes=tuple(changed))

    async def withdraw(self, scan: Scan, outcomes: Iterable[Outcome] | None = None) -> None:
        """Undoes `hold` when the client will hear a failure. At worst its next try makes a duplicate."""
        if held := [outcome for outcome in outcomes or scan.held if outcome.action is Action.HOLD]:
            with suppress(SpamdError):
                await _in_thread(self._holding, quarantine.withdraw, self._site, scan, held)

    def record(self, scan: Scan) -> None:
        self._journal.add(scan)

    async def report(self, raw: bytes, user: str, *, spam: bool) -> bool:
        return await self._teach(partial(report, spam=spam, source=Source.TELL), raw, user)

    async def forget(self, raw: bytes, user: str) -> bool:
        return await self._teach(forget_message, raw, user)

    async def keep_journal(self, stop: asyncio.Event) -> None:
        """Runs beside the listeners. Set `stop` after they have finished."""
        while not stop.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), JOURNAL_SECONDS)
            await asyncio.to_thread(self._journal.write)
        await asyncio.to_thread(self._journal.write)

    async def _teach(self, change: Callable[[Site, bytes, str], bool], raw: bytes, user: str) -> bool:
        try:
            return await _in_thread(self._reporting, change, self._site, raw, user)
        except SpamdError:
            self._counters.count_fault("report")
            raise

    def _try_to_hold(self, scan: Scan) -> bool:
        if time.monotonic() < self._hold_again_at:
            return False
        try:
            return quarantine.hold(self._site, scan)
        except Exception as error:
            self._note_failed_hold(error)
            return False

    def _note_failed_hold(self, problem: object) -> None:
        self._hold_again_at = time.monotonic() + DATABASE_REST_SECONDS
        self._counters.count_fault("hold")
        log.error("tagging mail instead of holding it: %s", problem)

    def _note_failed_scan(self, scan_id: str, *, in_model: bool) -> None:
        self._counters.count_fault("scan")
        if time.monotonic() >= self._complain_again_at:
            self._complain_again_at = time.monotonic() + 1
            log.exception("id=%s could not be judged, and passes unfiltered", scan_id)
            if in_model:
                with suppress(SpamdError):
                    self._site.model.complain()


def _tag_instead(unwanted: Action, actions: list[Action]) -> list[Action]:
    return [Action.TAG if action is unwanted else action for action in actions]


async def _in_thread(threads: ThreadPoolExecutor, work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(threads, work, *arguments)
