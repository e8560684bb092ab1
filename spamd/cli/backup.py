"""Saving the database, and bringing it back."""

from pathlib import Path

import click

from spamd import SpamdError
from spamd.cli.context import confirm, open_site, warn, yes_option

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=_FILE)
@yes_option
def backup(file: Path, yes: bool) -> None:
    """Save labels, held mail, history, lists and secrets to FILE.

    The daemon may keep running. The file holds mail, so only its owner can read it.
    """
    from spamd.store import backup as backups

    site = open_site()
    if file.exists():
        if not file.is_file() or site.database.is_kept_in(file):
            raise SpamdError(f"{file} cannot take a backup; name a new file")
        confirm(f"Replace {file}?", yes)
    if site.database.revision() is None:
        raise SpamdError(f"{site.database.name} has never been used; is this the daemon's configuration?")
    counts = backups.write(site.database, file)
    click.echo(f"Saved {_describe(counts)} to {file}, and checked it.")


@click.command()
@click.argument("file", type=_FILE)
@click.option("--check", "only_check", is_flag=True, help="Only check FILE, and say what it holds.")
@yes_option
def restore(file: Path, only_check: bool, yes: bool) -> None:
    """Replace all that the database holds with the backup in FILE, and rebuild the model.

    A backup of SQLite can be restored to PostgreSQL, and the other way round.
    """
    from spamd.admin.status import readiness
    from spamd.store import backup as backups
    from spamd.store.database import StoreError

    site = open_site()
    with backups.opened(file, site.settings.state_dir) as saved:
        if only_check:
            click.echo(f"{file} is whole. It holds {_describe(backups.contents(saved))}.")
            return
        try:
            present = backups.contents(site.database)
            if in_use := any(present.values()):
                confirm(f"{site.database.name} holds {_describe(present)}. Delete them and restore?", yes)
            counts = backups.restore(saved, site.database, replace=in_use or yes)
        except StoreError as error:
            advice = " If it is damaged, stop the daemon, move its files away and restore again."
            raise SpamdError(f"{error}.{advice if site.database.is_sqlite else ''}") from None
    click.echo(f"Restored {_describe(counts)} to {site.database.name}.")
    if site.catch_up(patience=None):
        click.echo(readiness(site))
    else:
        warn("the daemon's learner is not getting on; see its log. It will rebuild when it can.")


def _describe(counts: dict[str, int]) -> str:
    return (
        f"{counts['feedback']:,} labels, {counts['held']:,} held messages, "
        f"{counts['decisions']:,} decisions and {counts['list_entries']:,} list entries"
    )
