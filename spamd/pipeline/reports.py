"""Reports by mail: a user who has logged in forwards messages, as attachments, to a report address.

Anybody else's mail to those addresses is ordinary mail.
"""

import asyncio
import logging
from concurrent.futures import Executor
from itertools import islice, takewhile

from spamd import SpamdError
from spamd.checks.route import MOST_HOPS
from spamd.learning.labels import report_each
from spamd.mail.envelope import Envelope
from spamd.mail.forwarded import forwarded_in
from spamd.mail.message import read_head
from spamd.mail.received import read_hops
from spamd.pipeline.counters import Counters
from spamd.pipeline.scan import Report, Scan
from spamd.records import Source
from spamd.site import Site

LEARN_SECONDS = 60.0  # Postfix waits 100 s for a proxy

_REFUSED = "Nothing was learned or sent."
NOTHING_ATTACHED = "No message is attached. Select the message and use Forward as Attachment."
BOTH_ADDRESSES = "Write to either the spam or the not-spam address."
CUT_SHORT = "The report is too large. Forward fewer messages at a time."
NAMELESS = "The mail server does not tell the filter who logged in. Please tell its administrator."
NOT_SAVED = "The report could not be saved, try again later"

log = logging.getLogger("spamd")


class Reports:
    def __init__(self, site: Site, counters: Counters, threads: Executor) -> None:
        self._site, self._counters, self._threads = site, counters, threads
        # Not by mailbox: with its alias or plus-tag undone, an address could name a person's.
        addresses = site.settings.reports
        both = (addresses.spam_address, True), (addresses.ham_address, False)
        self._is_spam = {address: is_spam for address, is_spam in both if address}

    async def take(self, scan: Scan, envelope: Envelope, is_whole: bool) -> Report | None:
        """Returns once the labels are committed, or with the reason why not. None if it is no report.

        `envelope` is the listener's, while the evidence may have its login from a header.
        """
        recipients = [one for one in envelope.recipients if one.address.lower() in self._is_spam]
        login = scan.evidence.envelope.login
        if not (recipients and (mailbox := self._site.mailboxes.name(login))):
            return None
        report = Report(frozenset(recipients))
        is_spam, *others = {self._is_spam[one.address.lower()] for one in recipients}
        try:
            if others or not is_whole:
                problem = BOTH_ADDRESSES if others else CUT_SHORT
            elif not (envelope.login or _is_named(login, scan.raw)):
                problem = NAMELESS
            else:
                learning = self._threads.submit(self._learn, scan.id, scan.raw, mailbox, is_spam)
                problem = await asyncio.wait_for(asyncio.wrap_future(learning), LEARN_SECONDS)
        except Exception as error:  # should it still be committed, the next try changes nothing
            self._counters.count_fault("report")
            trace = not isinstance(error, SpamdError | TimeoutError)
            log.error("id=%s the report of %r is deferred: %r", scan.id, mailbox, error, exc_info=trace)
            return report._replace(refusal=NOT_SAVED, is_temporary=True)
        if not problem:
            return report
        log.info("id=%s the report of %r is refused: %s", scan.id, mailbox, problem)
        return report._replace(refusal=f"{problem} {_REFUSED}")

    def _learn(self, scan_id: str, raw: bytes, mailbox: str, is_spam: bool) -> str:
        """What is wrong with the report, if anything."""
        messages, problem = forwarded_in(raw)
        if problem or not messages:
            return problem or NOTHING_ATTACHED
        report_each(self._site, messages, mailbox, spam=is_spam, source=Source.FORWARD)
        log.info("id=%s %r reported %d as %s", scan_id, mailbox, len(messages), "spam" if is_spam else "ham")
        return ""


def _is_named(login: str, raw: bytes) -> bool:
    """A header may show a login and not whose. The sender stands in for it then, and a user can write any."""
    logins = (hop.login for hop in islice(read_hops(read_head(raw)[1]), MOST_HOPS) if hop.login is not None)
    return login in takewhile(bool, logins)
