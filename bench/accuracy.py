"""Accuracy on the public corpora: python -m bench.accuracy [ranking|feedback|mark-once|reports|users ...]

The figures are in docs/measurements.md. In mark-once, the trained model is over 99% sure and mostly right:
what is reported as spam is real ham, and the reverse. Other mail that follows does resemble the report.
"""

import statistics
import sys

from spamd.config import Settings
from spamd.evaluation import FEEDBACK
from spamd.evaluation.replay import replay
from spamd.records import SITE, Source
from tests.evaluation import reports
from tests.evaluation.experiments import (
    BEST_PEER,
    ENRON,
    error_rates,
    load,
    mark_once,
    mean_error_rates,
    poisoning,
    ranking_error,
    replayed,
    users_ranking_error,
)

MODELS = {
    "Bayes alone": {"kind": "bayes"},
    "With learned weights": {"neighbours": 0},
    "With the k-NN too (the default)": {},
}


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def show_ranking() -> None:
    row("(1-ROCA)%", *BEST_PEER, "geometric mean")
    for title, choice in MODELS.items():
        errors = [ranking_error(list(replay(load(name), Settings(model=choice)))) for name in BEST_PEER]
        row(title, *errors, statistics.geometric_mean(errors))
    errors = [ranking_error(list(replay(load(name)[::-1], Settings()))) for name in BEST_PEER]
    row("The default, on the mail in reverse order", *errors, statistics.geometric_mean(errors))


def show_feedback() -> None:
    def cell(rates: list[float]) -> str:
        return "{:.2f} / {:.2f} / {:.1f}".format(*rates)

    row("Ham called spam / ham not called ham / spam called ham, %", *BEST_PEER, "mean")
    for feedback in FEEDBACK:
        rates = [error_rates(replayed(name, feedback)) for name in BEST_PEER]
        row(feedback, *map(cell, rates), cell(mean_error_rates(feedback)))
    rates = [error_rates(list(replay(load(name), Settings(), "spam-only", warm_up=0))) for name in BEST_PEER]
    row(
        "spam-only, from an empty model",
        *map(cell, rates),
        cell([*map(statistics.mean, zip(*rates, strict=True))]),
    )


def show_mark_once() -> None:
    row("Variants that follow / other mail that changes as a near-copy / otherwise, %", *BEST_PEER)
    for title, trained, spam in (
        ("Spam, on an empty model", False, True),
        ("Spam, on a model that was sure of ham", True, True),
        ("Not spam, on a model that was sure of spam", True, False),
    ):
        row(
            title,
            *(
                "{:.1f} / {:.2f} / {:.2f}".format(*mark_once(name, trained=trained, spam=spam))
                for name in BEST_PEER
            ),
        )


def show_reports() -> None:
    for wrapping in reports.WRAPPINGS:
        row(f"{wrapping}: ham flagged, spam missed, %", *reports.with_wrapping(wrapping))
    for name in ("subscribed", "spamassassin"):
        row(f"{name}: bulk senders; stopped for the user, for others, %", *reports.two_reports(name))
    for mailbox, source in ((SITE, Source.TRAIN), ("bob", Source.TELL)):
        row(
            f"A flood, by {source}: ham flagged, %",
            *(reports.after_a_flood(one, mailbox, source) for one in ENRON),
        )
    for source in (Source.TELL, Source.TRAIN):
        row(f"Two vandals, by {source}: ham flagged before and after, %", *reports.two_vandals(source))


def show_users() -> None:
    row("(1-ROCA)%, one shared model", users_ranking_error(personal=False))
    row("(1-ROCA)%, personal learning", users_ranking_error(personal=True))
    row("False positives before and after the vandal, %; restored by forgetting", *poisoning())


if __name__ == "__main__":
    tables = {
        "ranking": show_ranking,
        "feedback": show_feedback,
        "mark-once": show_mark_once,
        "reports": show_reports,
        "users": show_users,
    }
    for table in sys.argv[1:] or tables:
        tables[table]()
        print()
