"""Rebuilding the model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from spamd import SpamdError
from spamd.admin.status import readiness
from spamd.cli.context import open_site, print_table, progress_bar, read_site
from spamd.learning.labels import ask_for_retrain, newest
from spamd.learning.learner import catch_up
from spamd.records import Label, Selection
from spamd.site import Site

RECENT = 1000  # labels that a dry run judges
_LISTED = 20


@click.command()
@click.option(
    "--dry-run",
    is_flag=True,
    help=f"Change nothing; show which of the newest {RECENT:,} labels would be judged differently.",
)
def retrain(dry_run: bool) -> None:
    """Rebuild the model from the database.

    A running daemon goes on judging with the old model, and swaps the new one in when it is complete.
    """
    if dry_run:
        _show_what_would_change()
        return
    site = open_site()
    rebuild(site)
    click.echo(f"Rebuilt the model. {readiness(site)}")


def rebuild(site: Site) -> None:
    ask_for_retrain(site)
    with _rebuilding(site.progress().last_label) as show:
        if not catch_up(site, patience=None, rebuilt=True, on_progress=show):
            raise SpamdError(
                "the daemon's learner is not getting on; see its log. It will rebuild when it can."
            )


def _show_what_would_change() -> None:
    from spamd.evaluation.dry_run import rejudge

    site = read_site()
    if not (site.exists and (recent := [*filter(Label.evidence, newest(site, Selection(), RECENT))])):
        raise SpamdError(f"no labels are stored yet in {site.settings.state_dir}; see `spamd train`")
    with _rebuilding(site.progress().last_label) as show:
        rejudged = rejudge(recent, site, show)
    changed = [one for one in rejudged if one.now != one.rebuilt]
    click.echo(
        f"A rebuilt model would judge {len(changed):,} of the newest {len(recent):,} labels differently."
    )
    if changed:
        now, rebuilt = (
            sum(one.agrees(one.now) for one in rejudged),
            sum(one.agrees(one.rebuilt) for one in rejudged),
        )
        click.echo(f"It would agree with {rebuilt:,} of them; the model in use agrees with {now:,}.\n")
        print_table(
            ("Label", "Says", "Now", "Rebuilt", "Subject"),
            (
                (label.id, "spam" if label.spam else "ham", *categories, label.subject)
                for label, *categories in changed[:_LISTED]
            ),
        )
        click.echo(f"... and {len(changed) - _LISTED:,} more\n" if len(changed) > _LISTED else "")
    click.echo("Nothing was changed.")


@contextmanager
def _rebuilding(last_label: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that moves the progress bar to a label."""
    with progress_bar(last_label, "Rebuilding") as advance:
        shown = 0

        def show(label: int) -> None:
            nonlocal shown
            advance(label - shown)
            shown = label

        yield show
