"""The way of live mail: gather, judge, hold, pass on, record. Every listener calls `Pipeline.run`.

Nothing here can lose mail. If judging fails the message passes unfiltered; if holding fails it is tagged.
"""

import asyncio
import logging
import random
import sqlite3
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from spamd import SpamdError
from spamd.checks.gather import gather
from spamd.checks.resolver import Resolver
from spamd.evidence import OUTGOING, Evidence, Signal
from spamd.judging.judge import judge
from spamd.judging.stamp import server_id
from spamd.judging.verdict import Action, Category, Outcome, Reason, Verdict
from spamd.learning import moves
from spamd.learning.labels import forget_message, report
from spamd.learning.settling import Sampler
from spamd.mail.envelope import Envelope, Recipient
from spamd.mail.headers import header_end
from spamd.mail.message import read_head
from spamd.mail.rivals import rivals_word
from spamd.pipeline.actions import action_for, on_one_copy, tag_instead, within_reach
from spamd.pipeline.counters import Counters
from spamd.pipeline.decision_log import DecisionLog
from spamd.pipeline.receipts import Receipts
from spamd.pipeline.reports import Reports
from spamd.pipeline.scan import Scan
from spamd.quarantine.hold import hold
from spamd.quarantine.seal import is_sealed, seal_on
from spamd.records import SITE, Source
from spamd.site import Site
from spamd.store.held import withdraw

UNFILTERED = Verdict(Category.HAM, 0.0, Reason.ERROR, 0.0)
HOLD_SECONDS = 30.0  # for a database that has frozen, and so gives no error
SEAL_SECONDS = 5.0
DATABASE_REST_SECONDS = 10.0  # after it failed, mail is tagged at once instead of waiting for it in turn
_NOBODY = (Recipient(""),)

# Passes a judged message on, and returns the outcomes that are final: the client will not try those again.
# Each has the action that was really taken. They include all that are held, or none of those.
PassOn = Callable[[Scan], Awaitable[Sequence[Outcome]]]

log = logging.getLogger("spamd")


class Pipeline:
    def __init__(self, site: Site, counters: Counters) -> None:
        self.settings, self.decision_log = site.settings, DecisionLog(site, counters)
        self._site, self._counters, self._sampler = site, counters, Sampler(site)
        self._holding, self._reporting = ThreadPoolExecutor(2, "hold"), ThreadPoolExecutor(4, "report")
        self.receipts, self._reports = Receipts(site), Reports(site, counters, self._reporting)
        self.resolver = Resolver(site.settings.dns)
        self._server_id = "" if site.settings.trial else server_id(site.settings)  # others may act on results
        self._hold_again_at = self._log_again_at = 0.0

    async def run(
        self,
        raw: bytes,
        envelope: Envelope,
        pass_on: PassOn | None = None,
        *,
        can_hold: bool = False,
        can_reject: bool = False,
        is_whole: bool = True,
        to_keep: Callable[[], bytes] | None = None,
    ) -> Scan:
        """Without `pass_on` the client keeps the message, and only wants the verdict.

        `to_keep` gives what is to be held in place of `raw`.
        """
        started, scan_id = time.perf_counter(), f"{random.getrandbits(64):016x}"
        rival = rivals_word(read_head(raw[: header_end(raw)])[1]) if self.settings.is_alongside else ""
        # Nobody reports what the other filter junks, so that must not settle as ham.
        evidence, outcomes = await self._judge(scan_id, raw, envelope, may_settle=rival != Category.SPAM)
        outcomes = within_reach(outcomes, can_hold=can_hold, can_reject=can_reject)
        settings = self.settings
        scan = Scan(scan_id, raw, evidence, outcomes, settings.is_alongside, self._server_id, settings.trial)
        self.decision_log.scan_seconds.append(time.perf_counter() - started)
        if evidence.envelope.login:
            scan = scan._replace(report=await self._reports.take(scan, envelope, is_whole))
        if can_hold and scan.held and not await self._hold(scan, to_keep):
            scan = scan._replace(outcomes=tag_instead(Action.HOLD, outcomes))
        final = await pass_on(scan) if pass_on else on_one_copy(scan.outcomes)
        if scan.held and not any(outcome.action is Action.HOLD for outcome in final):
            with suppress(SpamdError):  # at worst the client's next try makes a duplicate
                await asyncio.wrap_future(self._holding.submit(withdraw, self._site.database, scan_id))
        if not evidence.is_outgoing:
            self.decision_log.add(scan_id, evidence, final, rival)
        elif final and not scan.report:
            self.decision_log.outgoing.add(raw, evidence, final[0].verdict)
        return scan

    async def tell(self, raw: bytes, user: str, spam: bool | None) -> bool:
        """Reports a message, or with None takes the report back. False if that changed nothing."""

        def change() -> bool:
            if user == moves.TELL_USER:
                return moves.report(self._site, raw)
            if spam is None:
                return forget_message(self._site, raw, user)
            return report(self._site, raw, user, spam=spam, source=Source.TELL).is_new

        try:
            return await asyncio.wrap_future(self._reporting.submit(change))
        except SpamdError:
            self._counters.count_fault("report")
            raise

    async def _judge(
        self, scan_id: str, raw: bytes, envelope: Envelope, *, may_settle: bool
    ) -> tuple[Evidence, Sequence[Outcome]]:
        site, recipients, evidence = self._site, envelope.recipients or _NOBODY, None
        mailboxes = [site.mailboxes.of_recipient(recipient.address) for recipient in recipients]
        judged_for = [site.mailboxes.judged_for(recipient.address) for recipient in recipients]
        try:
            if seal_on(raw) and await self._is_sealed(raw):
                evidence = Evidence(envelope=envelope, signals=(Signal(OUTGOING, "spamd itself sent it."),))
                verdicts = [UNFILTERED] * len(recipients)
            else:
                evidence = await gather(raw, envelope, judged_for, site, self.resolver)
                verdicts = self._verdicts(evidence, judged_for, recipients)
            if may_settle and not evidence.is_outgoing:
                by_mailbox = zip(mailboxes, verdicts, strict=True)
                self.decision_log.sample += self._sampler.consider(evidence, by_mailbox, time.time())
        except Exception as error:
            self._note_failed_scan(scan_id, error)
            verdicts = [UNFILTERED] * len(recipients)
        evidence = evidence or Evidence(envelope=envelope)
        act = (lambda *_: Action.DELIVER) if evidence.is_outgoing or self.settings.trial else action_for
        return evidence, [
            Outcome(recipient, mailbox, verdict, act(verdict.category, mailbox, site))
            for recipient, mailbox, verdict in zip(recipients, mailboxes, verdicts, strict=True)
        ]

    async def _is_sealed(self, raw: bytes) -> bool:
        with suppress(SpamdError, TimeoutError):
            asking = self._reporting.submit(is_sealed, self._site, raw)
            return await asyncio.wait_for(asyncio.wrap_future(asking), SEAL_SECONDS)
        return False

    def _verdicts(
        self, evidence: Evidence, mailboxes: list[str], recipients: Sequence[Recipient]
    ) -> list[Verdict]:
        if evidence.is_outgoing:  # judged only to notice an account that sends spam
            return judge(evidence, [SITE], self._site.model, self.settings) * len(mailboxes)
        addresses = [recipient.address for recipient in recipients]
        return judge(evidence, mailboxes, self._site.model, self.settings, addresses=addresses)

    async def _hold(self, scan: Scan, to_keep: Callable[[], bytes] | None) -> bool:
        def store() -> bool:
            is_rested = time.monotonic() >= self._hold_again_at
            raw = to_keep() if to_keep else scan.raw
            return is_rested and hold(self._site, scan.id, raw, scan.evidence, scan.held)

        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._holding.submit(store)), HOLD_SECONDS)
        except Exception as error:  # should the database still store it, that is only a duplicate
            self._hold_again_at = time.monotonic() + DATABASE_REST_SECONDS
            self._counters.count_fault("hold")
            log.error("tagging mail instead of holding it: %s", str(error) or "the database does not answer")
            return False

    def _note_failed_scan(self, scan_id: str, error: Exception) -> None:
        self._counters.count_fault("scan")
        if time.monotonic() >= self._log_again_at:
            self._log_again_at = time.monotonic() + 1
            log.exception("id=%s could not be judged, and passes unfiltered", scan_id)
        if isinstance(error, sqlite3.DatabaseError):  # the profiles are damaged
            self._site.model.report_damage()
