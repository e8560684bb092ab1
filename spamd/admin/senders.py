"""The senders that reports have stopped or trust, and undoing that."""

from collections import defaultdict
from typing import NamedTuple

from spamd import SpamdError
from spamd.evidence import Evidence
from spamd.judging.senders import address_of, grounds, mailings_of
from spamd.learning import labels
from spamd.learning.learner import catch_up
from spamd.mail.text import printable
from spamd.records import Selection
from spamd.site import Site

_LOT = 500  # labels


class Conclusion(NamedTuple):
    mailbox: str
    sender: str
    is_stopped: bool  # or else trusted
    last_report: float
    reports: list[int]  # the labels that it rests on


def concluded(site: Site, mailbox: str | None) -> list[Conclusion]:
    """For one mailbox, or with None for all. The newest first."""
    said = site.model.profiles.said
    by_newest = defaultdict(list)
    for owner, key, is_mailing in said.senders(mailbox):
        if found := grounds(said.of_sender(key, owner, -1), is_mailing=is_mailing):
            by_newest[found[0].label].append((key, [word.label for word in found]))
    newest, shown = sorted(by_newest, reverse=True), []
    # The cache has no text, so each name comes from its newest label.
    for start in range(0, len(newest), _LOT):
        for label in labels.newest(site, Selection(ids=newest[start : start + _LOT]), _LOT):
            evidence = label.evidence() or Evidence()
            names = {one.key: printable(one.name) for one in (*address_of(evidence), *mailings_of(evidence))}
            named = ((names[key], ids) for key, ids in by_newest[label.id] if key in names)
            shown += [Conclusion(label.mailbox, name, label.spam, label.created, ids) for name, ids in named]
    return shown


def undo(site: Site, found: list[Conclusion], sender: str, follow: labels.Follow = catch_up) -> int:
    """Takes back the reports that one of these conclusions rests on, and says how many."""
    ids = [label for one in found if one.sender == sender.strip().lower() for label in one.reports]
    if not ids:
        raise SpamdError(f"{printable(sender)} is neither stopped nor trusted")
    return labels.forget(site, Selection(ids=ids), follow)
