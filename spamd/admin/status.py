"""How a site is doing, for `spamd status`, `doctor`, the pages and the metrics."""

import time
from typing import NamedTuple

from spamd.quarantine.backoff import expiry
from spamd.records import Burst, Tally
from spamd.site import Site
from spamd.store import held, labels, outgoing_spam, tallies, undelivered

OVERDUE_SECONDS = 3600  # after its expiry, by when held mail should have left


class Status(NamedTuple):
    ready: bool
    missing_ham: int
    missing_spam: int
    ham: int  # labels, not counting settled mail
    spam: int
    settled: int
    held: int
    learner_lag: int  # labels that are committed and not yet in this node's model
    rebuild_due: bool
    last_report_age: float | None  # seconds


class Stuck(NamedTuple):
    """What the next hop has not taken."""

    overdue: int
    undeliverable: int  # refused, at expiry or at a release
    refusal: str  # as an example
    digests: dict[str, str]  # by mailbox, why its digest failed


def status(site: Site) -> Status:
    wanted, reached, totals = site.progress(), site.model.progress, labels.totals(site.database)
    missing_ham, missing_spam = site.model.missing(site.settings.model)
    return Status(
        ready=not (missing_ham or missing_spam),
        missing_ham=missing_ham,
        missing_spam=missing_spam,
        ham=totals.ham,
        spam=totals.spam,
        settled=totals.settled,
        held=held.count(site.database),
        learner_lag=max(wanted.last_label - reached.last_label, 0),
        rebuild_due=bool(site.model.rebuild_at)
        or (wanted.removals, wanted.retrains) != (reached.removals, reached.retrains),
        last_report_age=None if totals.last_report is None else max(time.time() - totals.last_report, 0),
    )


def untold(site: Site) -> tuple[int, float | None]:
    return held.untold_backlog(site.database)


def stuck(site: Site) -> Stuck:
    database, before = site.database, expiry(site, time.time()) - OVERDUE_SECONDS
    digests = undelivered.digests(database) if site.settings.digest.sender else {}
    return Stuck(*undelivered.counts(database, before), undelivered.a_refusal(database), digests)


def bursts(site: Site) -> list[Burst]:
    """The accounts that have sent much spam in the last day."""
    return outgoing_spam.bursts(site.database, time.time(), limit=20)


def activity(site: Site, first_day: int) -> tuple[list[Tally], dict[tuple[int, bool], int]]:
    """The verdicts and the reports since that day."""
    return tallies.since(site.database, first_day), labels.reports_by_day(site.database, first_day)


def readiness(site: Site) -> str:
    missing = dict(zip(("ham", "spam"), site.model.missing(site.settings.model), strict=True))
    if needs := " and ".join(f"{number} more {kind}" for kind, number in missing.items() if number):
        return (
            f"The model is not ready: it needs {needs} (see `spamd train`). "
            "Until then mail is judged by its sender and other signals, and by reports and lists."
        )
    return "The model is ready."
