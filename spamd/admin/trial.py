"""Where spamd and the filter beside it disagreed, and which of them the users' reports bear out."""

from collections import Counter
from typing import NamedTuple

from spamd.judging.verdict import Category
from spamd.mail.rivals import UNMARKED
from spamd.records import Decision
from spamd.site import Site
from spamd.store import trial

FLAGGED_BY = {(True, False): "spamd", (False, True): "other", (True, True): "both", (False, False): "neither"}


class Group(NamedTuple):
    flagged_by: str
    messages: int  # one for each recipient
    reported_spam: int
    reported_ham: int


class Disagreement(NamedTuple):
    decision: Decision
    right: str | None  # "spamd" or "other"; None if nobody reported it


class Comparison(NamedTuple):
    groups: list[Group]
    disagreements: list[Disagreement]  # the newest
    has_seen_other: bool  # False if no message had another filter's headers

    def times_right(self) -> tuple[int, int]:
        """Of spamd, and of the other filter, where they disagreed."""
        ours, theirs, *_ = self.groups
        return ours.reported_spam + theirs.reported_ham, ours.reported_ham + theirs.reported_spam


def compare(site: Site, since: float, mailbox: str | None, limit: int) -> Comparison:
    rows = trial.counts(site.database, since, mailbox)
    reports: dict[str, Counter[bool | None]] = {name: Counter() for name in FLAGGED_BY.values()}
    for ours, rival, report, number in rows:
        reports[FLAGGED_BY[bool(ours), rival == Category.SPAM]][report] += number
    groups = [Group(name, said.total(), said[True], said[False]) for name, said in reports.items()]
    found = [
        Disagreement(
            one, None if spam is None else "other" if spam == (one.verdict == Category.HAM) else "spamd"
        )
        for one, spam in trial.disagreements(site.database, since, mailbox, limit)
    ]
    return Comparison(groups, found, any(row.rival != UNMARKED for row in rows))
