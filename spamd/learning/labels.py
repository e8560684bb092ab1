"""The one way in for a label, whichever interface it comes through, and the way back out.

Each function returns after the commit, and after the model has followed unless the learner is behind.
"""

import time

from spamd import SpamdError
from spamd.learning.labelling import make_label
from spamd.mail.message import read_message
from spamd.site import Site
from spamd.store import labels
from spamd.store.labels import Selection
from spamd.store.records import Source


def report(site: Site, raw: bytes, user: str, *, spam: bool, source: Source) -> bool:
    """False if that user had said so already. With no user it is the administrator's label."""
    if not raw.strip():
        raise SpamdError("the message is empty")
    mailbox = site.mailboxes.name(user)
    label = make_label(read_message(raw), mailbox, spam, source, time.time(), site.settings)
    added = labels.add(site.database, [label])
    site.catch_up()
    return bool(added)


def forget(site: Site, selection: Selection) -> int:
    """Personal matches end at once; the site's model follows with a rebuild."""
    gone = labels.forget(site.database, selection)
    site.catch_up()
    return gone


def forget_message(site: Site, raw: bytes, user: str) -> bool:
    return bool(forget(site, Selection(site.mailboxes.name(user), [read_message(raw).identity])))
