"""The one way in for a person's label, whichever interface it comes through, and the way back out.

A change returns after its commit, and after `follow`, which by default waits a moment for the model.
"""

import time
from collections.abc import Callable, Sequence

from spamd.checks.recall import recall_one
from spamd.learning.learner import catch_up
from spamd.mail.message import read_message
from spamd.records import Label, Selection, Source
from spamd.site import Site
from spamd.store import labels

Follow = Callable[[Site], object]


def add(site: Site, new: Sequence[Label], follow: Follow = catch_up) -> labels.Added:
    added = labels.add(site.database, new)
    follow(site)
    return added


def report(site: Site, raw: bytes, user: str, *, spam: bool, source: Source) -> bool:
    """False if that user had said so already. With no user it is the administrator's label."""
    mailbox = site.mailboxes.name(user)
    label = Label.of(recall_one(site, raw, mailbox, to_learn=True), mailbox, spam, source, time.time())
    return bool(add(site, [label]).labels)


def forget(site: Site, selection: Selection, follow: Follow = catch_up) -> int:
    """Personal matches end at once; the site's model follows with a rebuild."""
    if gone := labels.forget(site.database, selection):
        follow(site)
    return gone


def forget_message(site: Site, raw: bytes, user: str) -> bool:
    return bool(forget(site, Selection(site.mailboxes.name(user), [read_message(raw).identity])))


def ask_for_retrain(site: Site) -> None:
    labels.ask_for_retrain(site.database)


def newest(site: Site, selection: Selection, limit: int) -> list[Label]:
    return labels.newest(site.database, selection, limit)


def count(site: Site, selection: Selection) -> int:
    return labels.count(site.database, selection)
