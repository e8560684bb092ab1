"""Saving the database, and bringing it back."""

from functools import partial
from pathlib import Path

import click

from spamd.admin import backup as backups
from spamd.admin.status import readiness
from spamd.cli.context import confirm, open_site, warn, yes_option
from spamd.learning.learner import catch_up

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=_FILE)
@yes_option
def backup(file: Path, yes: bool) -> None:
    """Save labels, held mail, history, lists and secrets to FILE.

    The daemon may keep running. The file holds mail, so only its owner can read it. It is read back
    before it replaces an earlier one. It may still hold text that was forgotten while it was being made.
    """
    saved = backups.save(open_site(), file, partial(confirm, yes=yes))
    click.echo(f"Saved {saved} to {file}, and checked it.")


@click.command()
@click.argument("file", type=_FILE)
@click.option("--check", "only_check", is_flag=True, help="Only check FILE, and say what it holds.")
@yes_option
def restore(file: Path, only_check: bool, yes: bool) -> None:
    """Replace all that the database holds with the backup in FILE, and rebuild the model.

    A backup of SQLite can be restored to PostgreSQL, and the other way round.
    """
    site = open_site()
    if only_check:
        click.echo(f"{file} is whole. It holds {backups.check(site, file)}.")
        return
    restored = backups.restore(site, file, partial(confirm, yes=yes), replace=yes)
    click.echo(f"Restored {restored} to {site.database.name}.")
    if catch_up(site, patience=None):
        click.echo(readiness(site))
    else:
        warn("the daemon's learner is not getting on; see its log. It will rebuild when it can.")
