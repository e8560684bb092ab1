"""How a site is doing, for `spamd status`, `doctor`, the pages and the metrics."""

import time
from typing import NamedTuple

from spamd.site import Site
from spamd.store import held, labels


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


def status(site: Site) -> Status:
    wanted, reached, tally = site.progress(), site.model.progress, labels.tally(site.database)
    missing_ham, missing_spam = site.model.missing(site.settings.model)
    return Status(
        ready=not (missing_ham or missing_spam),
        missing_ham=missing_ham,
        missing_spam=missing_spam,
        ham=tally.ham,
        spam=tally.spam,
        settled=tally.settled,
        held=held.count(site.database),
        learner_lag=max(wanted.last_label - reached.last_label, 0),
        rebuild_due=(wanted.removals, wanted.retrains) != (reached.removals, reached.retrains),
        last_report_age=None if tally.last_report is None else max(time.time() - tally.last_report, 0),
    )


def readiness(site: Site) -> str:
    missing = dict(zip(("ham", "spam"), site.model.missing(site.settings.model), strict=True))
    if needs := " and ".join(f"{number} more {kind}" for kind, number in missing.items() if number):
        return (
            f"The model is not ready: it needs {needs} (see `spamd train`). "
            "Until then only near-copies of reported mail, block lists and GTUBE are caught."
        )
    return "The model is ready."
