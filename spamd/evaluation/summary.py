"""A replay's results as tables, which the terminal and the report both show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spamd.config import Thresholds
from spamd.evaluation import measures
from spamd.evaluation.measures import Estimate, Rate
from spamd.evaluation.replay import Judged
from spamd.evaluation.samples import Sample
from spamd.judging.verdict import Category, Reason

LEAST_COUNTED = 200  # messages after the warm-up, for the errors to be counted on those alone
_RATE_HEADINGS = ("Error", "Count", "Rate", "95% interval")


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


class Run(NamedTuple):
    """One replay: `judged` follows `samples`."""

    samples: Sequence[Sample]
    judged: Sequence[Judged]
    feedback: str
    warm_up: int
    thresholds: Thresholds

    @property
    def first_counted(self) -> int:
        return self.warm_up if len(self.judged) - self.warm_up >= LEAST_COUNTED else 0

    @property
    def counted(self) -> list[tuple[Sample, Judged]]:
        return list(zip(self.samples, self.judged, strict=True))[self.first_counted :]

    @property
    def errors(self) -> measures.Errors:
        return measures.errors(self.judged[self.first_counted :])

    @property
    def ranking(self) -> Estimate | None:
        return measures.ranking_estimate(*measures.truth_and_scores(self.judged))


def describe_mail(samples: Sequence[Sample]) -> str:
    spam = sum(one.spam for one in samples)
    return f"{len(samples) - spam:,} ham and {spam:,} spam"


def describe_run(run: Run) -> str:
    text = f"Replayed {describe_mail(run.samples)}, with {run.feedback} feedback."
    if early := sum(one.verdict.reason is Reason.NOT_READY for _, one in run.counted):
        text += f" {early:,} of those counted came before the model was ready, and passed as ham."
    return text


def describe_ranking(run: Run) -> str:
    if ranking := run.ranking:
        return f"(1-ROCA)%: {ranking.value:.4f} (95% interval {show_interval(ranking, 4)}), over all messages"
    return f"There is no {'ham' if run.samples[0].spam else 'spam'} here, so there is no ranking error."


def error_tables(run: Run) -> Iterator[Table]:
    if run.first_counted:
        title = f"Errors after the first {run.first_counted:,} messages"
    else:
        title = "Errors over all messages" + (": too few follow the warm-up" if run.warm_up else "")
    yield error_table(title, run.errors, run.thresholds.quarantine, run.thresholds.spam)
    for name in sorted({sample.earlier.filter for sample, _ in run.counted if sample.earlier}):
        yield _beside_earlier(run, name)


def error_table(title: str, errors: measures.Errors, quarantine: float, spam: float) -> Table:
    names = (
        f"Ham called spam (from {spam})",
        f"Ham called quarantine or spam (from {quarantine})",
        "Spam called ham",
    )
    return Table(title, _RATE_HEADINGS, list(map(_rate_row, names, errors)))


def _beside_earlier(run: Run, name: str) -> Table:
    calls = [
        (one.spam, {name: sample.earlier.spam, "spamd": one.verdict.category is not Category.HAM})
        for sample, one in run.counted
        if sample.earlier and sample.earlier.filter == name
    ]
    rows = [
        _rate_row(f"{error} by {who}", Rate.among([by[who] != spam for spam, by in calls if spam == kind]))
        for kind, error in ((False, "Ham flagged"), (True, "Spam missed"))
        for who in (name, "spamd")
    ]
    title = f"Beside {name}, on the {len(calls):,} of those that carry its verdict"
    return Table(title, _RATE_HEADINGS, rows)


def _rate_row(name: str, rate: Rate) -> tuple[str, str, str, str]:
    if not rate.of:
        return name, "no such mail", "", ""
    return name, f"{rate.errors:,} of {rate.of:,}", f"{rate.percent:.2f}%", f"{show_interval(rate.estimate)}%"


def show_interval(estimate: Estimate, digits: int = 2) -> str:
    return f"{estimate.low:.{digits}f} to {estimate.high:.{digits}f}"
