"""The senders that reports have stopped or trust, and undoing that."""

from typing import NamedTuple

from spamd import SpamdError
from spamd.judging.senders import address_of, grounds, mailings_of
from spamd.learning import labels
from spamd.learning.learner import catch_up
from spamd.mail.text import printable
from spamd.records import SITE, Selection
from spamd.site import Site


class Conclusion(NamedTuple):
    mailbox: str
    sender: str
    is_stopped: bool  # or else trusted
    last_report: float
    reports: list[int]  # the labels that it rests on


def concluded(site: Site, mailbox: str | None) -> list[Conclusion]:
    """For one mailbox, or with None for all. The newest first."""
    said, found = site.model.profiles.said, []
    for owner, key in said.senders(mailbox):
        ids = [word.label for word in grounds(key, said, owner, limit=-1)]
        # The cache has no text, so the name comes from the newest of those labels.
        for label in labels.newest(site, Selection(owner, ids=ids[:1]), 1) if ids else ():
            senders = (
                (*address_of(evidence), *mailings_of(evidence)) if (evidence := label.evidence()) else ()
            )
            named = (printable(one.name) for one in senders if one.key == key)
            found += [Conclusion(owner, name, label.spam, label.created, ids) for name in named]
    return sorted(found, key=lambda one: -one.last_report)


def undo(site: Site, mailbox: str, sender: str, follow: labels.Follow = catch_up) -> int:
    """Takes back the reports that it rests on, and says how many."""
    wanted = sender.strip().lower()
    ids = [label for one in concluded(site, mailbox) if one.sender == wanted for label in one.reports]
    if not ids:
        whom = "the whole site" if mailbox == SITE else mailbox
        raise SpamdError(f"{printable(sender)} is neither stopped nor trusted for {whom}")
    return labels.forget(site, Selection(mailbox, ids=ids), follow)
