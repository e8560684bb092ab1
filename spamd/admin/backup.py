"""Saving the database, and bringing it back. `confirm` asks a question, and raises if the answer is no."""

from collections.abc import Callable
from pathlib import Path

from spamd import SpamdError, StoreError
from spamd.site import Site
from spamd.store import backup
from spamd.templating import plural


def save(site: Site, file: Path, confirm: Callable[[str], None]) -> str:
    """Returns, as the others do, what the backup holds."""
    if file.exists():
        if not file.is_file() or site.database.is_kept_in(file):
            raise SpamdError(f"{file} cannot take a backup; name a new file")
        confirm(f"Replace {file}?")
    if site.database.revision() is None:
        raise SpamdError(f"{site.database.name} has never been used; is this the daemon's configuration?")
    return _describe(backup.write(site.database, file))


def check(site: Site, file: Path) -> str:
    with backup.opened(file, site.settings.state_dir) as saved:
        return _describe(backup.contents(saved))


def restore(site: Site, file: Path, confirm: Callable[[str], None], *, replace: bool) -> str:
    with backup.opened(file, site.settings.state_dir) as saved:
        try:
            present = backup.contents(site.database)
            if in_use := any(present.values()):
                confirm(f"{site.database.name} holds {_describe(present)}. Delete them and restore?")
            return _describe(backup.restore(saved, site.database, replace=in_use or replace))
        except StoreError as error:
            advice = " If it is damaged, stop the daemon, move its files away and restore again."
            raise SpamdError(f"{error}.{advice if site.database.is_sqlite else ''}") from None


def _describe(counts: dict[str, int]) -> str:
    return (
        f"{plural(counts['labels'], 'label')}, {plural(counts['held'], 'held message')}, "
        f"{plural(counts['decisions'], 'decision')} and {plural(counts['list_entries'], 'listed sender')}"
    )
