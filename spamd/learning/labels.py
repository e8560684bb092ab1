"""The one way in for a person's label, whichever interface it comes through, and the way back out.

A change returns after its commit, and after `follow`, which by default waits a moment for the model.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from spamd import SpamdError
from spamd.checks.recall import recall, recall_one
from spamd.evidence import Evidence
from spamd.learning.learner import catch_up
from spamd.learning.wrappers import unwrap
from spamd.mail.message import read_message
from spamd.model import signals
from spamd.model.bayes import to_log_odds
from spamd.model.logistic import against
from spamd.records import SITE, Label, Selection, Source
from spamd.site import Site
from spamd.store import labels

REPORTS = labels.REPORTS
BY_ADMIN = (Source.ADMIN, Source.CAMPAIGN)  # in a user's mailbox, but not that user's word
OWN_REPORTS = [source for source in REPORTS if source not in BY_ADMIN]
SURE = to_log_odds(0.99)  # a report against a model this sure is disputed

Follow = Callable[[Site], object]


class Learned(NamedTuple):
    is_new: bool  # False if its user had said all that already
    attached: Sequence[Evidence] = ()  # the messages that were learned in place of the one that was given
    given: Evidence | None = None  # if that was learned itself

    @property
    def messages(self) -> Sequence[Evidence]:
        return [self.given] if self.given else self.attached


def add(site: Site, new: Sequence[Label], follow: Follow = catch_up) -> labels.Added:
    added = labels.add(site.database, [_weighed(site, label) for label in new])
    follow(site)
    return added


def _weighed(site: Site, label: Label) -> Label:
    """By the site's model alone: a user's own corrections would come to agree with any run of bad reports."""
    if label.mailbox == SITE or label.source not in OWN_REPORTS:
        return label
    model = site.refresh()
    if not model or any(model.missing(site.settings.model)) or not (evidence := label.evidence()):
        return label
    words = model.classifier.read(evidence.vector()).log_odds
    score = signals.joined(words, model.classifier.signals.total(evidence.signal_names))
    return label._replace(disputed=against(score, label.spam) > SURE)


def report(site: Site, raw: bytes, user: str, *, spam: bool, source: Source) -> Learned:
    """With no user it is the administrator's label. Of a user's own forward, what is attached is learned."""
    mailbox = site.mailboxes.name(user)
    if attached := unwrap(site, raw, mailbox):
        return report_each(site, attached, mailbox, spam=spam, source=source)
    given = recall_one(site, raw, mailbox, to_learn=True)
    return Learned(bool(add(site, [Label.of(given, mailbox, spam, source, time.time())]).labels), given=given)


def report_each(site: Site, raws: Sequence[bytes], mailbox: str, *, spam: bool, source: Source) -> Learned:
    """Forwarded messages, each as itself, in one commit."""
    attached = recall(site, raws, mailbox, to_learn=True)
    new = [Label.of(evidence, mailbox, spam, source, time.time()) for evidence in attached]
    return Learned(bool(add(site, new).labels), attached)


def forget(site: Site, selection: Selection, follow: Follow = catch_up) -> int:
    """Personal matches end at once; the site's model follows with a rebuild."""
    if gone := labels.forget(site.database, selection):
        follow(site)
    return gone


def forget_message(site: Site, raw: bytes, user: str) -> bool:
    mailbox = site.mailboxes.name(user)
    return bool(forget(site, Selection(mailbox, identities_of(site, raw, mailbox))))


def identities_of(site: Site, raw: bytes, mailbox: str) -> list[str]:
    """Of the messages that this mailbox's report of `raw` may have labelled."""
    meant = [raw]
    with suppress(SpamdError):  # then the report was refused
        meant += unwrap(site, raw, mailbox)
    return [read_message(one).identity for one in meant]


def ask_for_retrain(site: Site) -> None:
    labels.ask_for_retrain(site.database)


def newest(site: Site, selection: Selection, limit: int) -> list[Label]:
    return labels.newest(site.database, selection, limit)


def count(site: Site, selection: Selection) -> int:
    return labels.count(site.database, selection)


def count_by_source(site: Site, selection: Selection) -> dict[str, int]:
    return labels.count_by_source(site.database, selection)


def dissenters(site: Site, selection: Selection, limit: int) -> list[labels.Dissenter]:
    """Whose own reports most often contradict the site, among those of the selection's time and source."""
    when = Selection(
        source=selection.source, since=selection.since, until=selection.until, sources=OWN_REPORTS
    )
    return labels.dissenters(site.database, when, limit)
