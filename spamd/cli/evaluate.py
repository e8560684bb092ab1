"""Measuring the filter on labelled mail."""

import os
from pathlib import Path
from typing import Any

import click

from spamd.cli.context import print_table, progress_bar, read_site, tracked
from spamd.cli.sorted_mail import LikeSaLearn, SortedMail, sorted_mail_options
from spamd.evaluation import FEEDBACK, WARM_UP, replay, summary
from spamd.evaluation.summary import Table


def _writable(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """Says so now, and not after a long replay."""
    if path and not path.exists() and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise click.BadParameter(f"cannot write in the folder {path.parent}")
    return path


_OUTPUT: dict[str, Any] = {
    "type": click.Path(dir_okay=False, writable=True, path_type=Path),
    "callback": _writable,
}


@click.command(cls=LikeSaLearn)
@sorted_mail_options
@click.option("--stored", is_flag=True, help="Use the labels that this site has stored.")
@click.option(
    "--feedback",
    type=click.Choice(FEEDBACK),
    default="full",
    show_default=True,
    help="What is taught after the warm-up: every label, most mistakes, or most missed spam.",
)
@click.option(
    "--warm-up",
    type=click.IntRange(0),
    default=WARM_UP,
    show_default=True,
    help="Messages that are all labelled at first, and left out of the error rates.",
)
@click.option("--scores", **_OUTPUT, help="Write `label score` for each message, in the replay's order.")
@click.option("--report", **_OUTPUT, help="Write an HTML page with plots and the worst mistakes.")
@click.option("--compare", is_flag=True, help="Run the classical classifiers beside spamd.")
def evaluate(
    stored: bool,
    feedback: str,
    warm_up: int,
    scores: Path | None,
    report: Path | None,
    compare: bool,
    **named: Any,
) -> None:
    """Replay labelled mail in a scratch model, and print the errors.

    An index is replayed in its own order, and other mail by date. ACCOUNT is a Maildir tree or
    imaps://USER@HOST, as for `spamd train`. The site's model and database are not changed. A message's date
    is that of its newest Received header, or else its Date. Stored labels are mostly reported mistakes, so
    they look harder than a sorted mailbox does.

    Each message is judged, and only then learned. (1-ROCA)% is the share of ham/spam pairs that are scored in
    the wrong order, so lower is better. The 95% intervals treat messages as independent, so one large
    campaign makes them too narrow. The thresholds are those of the configuration file.

    If the mail has the headers of SpamAssassin, Rspamd or bogofilter, that filter's errors are printed too.

    With --compare, every classifier learns the older half of the newest 8,000 messages, and judges the newer
    half at even odds without learning from it. So spamd's errors are higher there than in a replay.

    The report shows subjects and senders, so only its owner can read it. With --scores, each line of an
    index must name one message.
    """
    mail = SortedMail(**named, one_each=bool(scores))
    outputs = [path.resolve() for path in (scores, report) if path]
    if mail.is_named == stored:
        raise click.UsageError(
            "name the mail (--spam and --ham, --index, or an account), or else say --stored"
        )
    inputs = {Path(path).resolve() for path in (mail.index, *mail.spam, *mail.ham) if path}
    if len(set(outputs) - inputs) < len(outputs):
        raise click.UsageError("--scores and --report each need a file of their own, which is not an input")
    site = read_site()
    chosen, samples = site.settings, mail.samples(site)

    tables = []
    if compare:
        from spamd.evaluation import comparison, vectors

        split = vectors.split_by_date(samples)
        results = tracked(comparison.compare(split, chosen), comparison.CONTENDERS, "Comparing")
        tables.append(comparison.comparison_table(split, results))
        show(tables[0])
        if not outputs:
            return
        click.echo()

    messages = (replay.Mail(one.spam, one.evidence) for one in samples)
    replayed = replay.replay(messages, chosen, feedback, warm_up=warm_up)
    judged = list(tracked(replayed, len(samples), "Replaying"))
    run = summary.Run(samples, judged, feedback, warm_up, chosen.thresholds)
    if scores:
        lines = (f"{'spam' if one.spam else 'ham'} {one.verdict.probability!r}\n" for one in judged)
        scores.write_text("".join(lines))
    click.echo(f"{summary.describe_run(run)}\n{summary.describe_ranking(run)}")
    errors = list(summary.error_tables(run))
    for table in errors:
        click.echo()
        show(table)
    if report:
        with progress_bar(1, "Drawing") as advance:
            from spamd.evaluation.report import render

            page = render(run, errors + tables)
            advance(1)
        report.touch(mode=0o600)  # it shows subjects and senders
        report.write_text(page, encoding="utf-8")
        click.echo(f"\nWrote {click.format_filename(report)}.")


def show(table: Table) -> None:
    click.echo(table.title)
    print_table(table.headings, table.rows)
