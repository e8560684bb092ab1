"""Measuring the filter on labelled mail."""

from pathlib import Path

import click

from spamd.cli.context import progress_bar, settings


@click.command()
@click.option(
    "--index", type=click.Path(path_type=Path), required=True, help="`spam PATH` and `ham PATH` lines."
)
@click.option(
    "--feedback", type=click.Choice(["full", "reports", "spam-only"]), default="full", show_default=True
)
@click.option(
    "--warm-up", type=click.IntRange(0), default=1500, show_default=True, help="Messages labelled at first."
)
@click.option("--scores", type=click.Path(path_type=Path), help="Write `label score` for each message.")
def evaluate(index: Path, feedback: str, warm_up: int, scores: Path | None) -> None:
    """Replay labelled mail in a scratch model, and print the errors."""
    from spamd.evaluation import measures, replay
    from spamd.mail import sources
    from spamd.mail.message import read_message

    entries = sources.read_index(index)
    mail = (replay.Mail(spam, read_message(stored.read())) for spam, stored in entries)
    judged = []
    with progress_bar(len(entries), "Replaying") as advance:
        for one in replay.replay(mail, settings(), feedback, warm_up=warm_up):
            judged.append(one)
            advance(1)
    if scores:
        scores.write_text(
            "".join(f"{'spam' if one.spam else 'ham'} {one.verdict.probability!r}\n" for one in judged)
        )
    if (ranking := measures.ranking_error(judged)) is not None:
        click.echo(f"(1-ROCA)%: {ranking:.4f}")
    for name, rate in measures.errors(judged[warm_up:] or judged)._asdict().items():
        click.echo(f"{name}: {rate.percent:.2f}% ({rate.errors} of {rate.of})")
