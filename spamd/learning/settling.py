"""Learning from mail that nobody reported.

Users report spam and seldom ham, and a model taught by them alone drifts towards calling everything
spam. So a sample of what was delivered as ham to a user who does report is kept, as vectors only.
If it draws no report for some days, and still looks like ham, it is learned weakly as ham.
"""

from collections import Counter
from collections.abc import Iterable

from spamd import DAY
from spamd.cache.hashes import name_hash
from spamd.evidence import Evidence
from spamd.judging.verdict import Category, Reason, Verdict
from spamd.model.examples import Ring
from spamd.model.tokens import Vector
from spamd.records import SITE, Label, Source, Unreported
from spamd.site import Site
from spamd.store import unreported

SAMPLE_PER_HOUR = 100  # in each worker
SAMPLE_PER_MAILBOX_AND_HOUR = 30
PER_SENDER_AND_WEEK = 20
REPORTER_DAYS = 60  # a user who reported spam this recently can be expected to report more
KEPT, KEPT_SLACK = 20_000, 2000
STILL_HAM = 0.5  # log-odds
LIKE_SPAM = 0.2  # cosine; all that a model which is not ready has to go by
_BATCH = 200
_BY_DECREE = (Reason.ALLOW_LIST, Reason.RULE)  # ham whatever it holds


class Sampler:
    def __init__(self, site: Site) -> None:
        self._site, self._hour = site, 0
        self._taken: Counter[str] = Counter()

    def consider(
        self, evidence: Evidence, verdicts: Iterable[tuple[str, Verdict]], now: float
    ) -> list[Unreported]:
        """One mailbox stands for all, or a message to many would count many times."""
        if (hour := int(now // 3600)) != self._hour:
            self._hour, self._taken = hour, Counter()
        if self._taken[SITE] >= SAMPLE_PER_HOUR or not self._site.settings.learning.settle:
            return []
        for mailbox, verdict in verdicts:
            is_ham = verdict.category is Category.HAM and verdict.reason not in _BY_DECREE
            has_room = mailbox != SITE and self._taken[mailbox] < SAMPLE_PER_MAILBOX_AND_HOUR
            if is_ham and has_room and len(self._site.model.profiles.get(mailbox).labels):
                self._taken.update((SITE, mailbox))
                # Mail with no sender shares no cap: leaving From out is no cheaper than making one up.
                sender = name_hash(evidence.sender or evidence.identity)
                return [Unreported(mailbox, evidence.identity, now, sender, evidence.vector().pack())]
        return []


def settle_some(site: Site, now: float) -> bool:
    """Makes labels of a batch of the sampled mail that has waited long enough. False if none had."""
    database = site.database
    due = unreported.due(database, now - site.settings.learning.settle_days * DAY, _BATCH)
    if not due:
        return False
    mailboxes = {one.mailbox for one in due.values()}
    reporters = unreported.reporters(database, mailboxes, now - REPORTER_DAYS * DAY)
    by_sender = Counter(unreported.settled_by_sender(database, now - 7 * DAY))
    settled = []
    for one in due.values():
        sender = f"{one.sender_hash:x}"
        may_settle = one.mailbox in reporters and by_sender[sender] < PER_SENDER_AND_WEEK
        if may_settle and _looks_like_ham(site, one):
            by_sender[sender] += 1
            label = Label(0, one.mailbox, one.identity, False, Source.SETTLED, now, sender, "", one.vector)
            settled.append(label)
    unreported.settle(database, due.keys(), settled)
    return True


def _looks_like_ham(site: Site, one: Unreported) -> bool:
    """Not all spam is reported, and since this was judged the model may have learned its like."""
    vector, model = Vector.unpack(one.vector), site.model
    if not site.settings.learning.settle:
        return False
    if not any(model.missing(site.settings.model)):
        reading = model.classifier.read(vector)
        return model.profiles.get(one.mailbox).corrections.applied_to(reading) < STILL_HAM
    return not len(model.classifier.examples.resembling(Ring.SPAM, vector, LIKE_SPAM))
