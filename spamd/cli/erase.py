"""Erasing a leaver."""

from collections.abc import Iterable, Iterator

import click

from spamd import DAY, SpamdError
from spamd.admin import erase as erasing
from spamd.admin.erase import Kept
from spamd.admin.findings import some
from spamd.admin.mentions import Person
from spamd.admin.status import readiness
from spamd.cli.context import confirm, read_site, show_time, warn, yes_option
from spamd.cli.retrain import rebuild
from spamd.mailboxes import one_user
from spamd.site import Site

_LOSSES = {"labels": " (the site's model forgets them too)", "held": " (deleted, and not delivered)"}
_TITLES = {  # of the tables whose names say too little
    "decisions": "history",
    "held": "held mail",
    "fates": "records of what became of held mail",
    "list_entries": "list entries",
    "unreported": "samples of unreported mail",
    "outgoing_spam": "records of outgoing spam",
}


@click.command()
@click.argument("user")
@yes_option
def erase(user: str, yes: bool) -> None:
    """Remove all that is kept about one mailbox, from the files too, and end its links.

    It shows what it will remove, and asks. Other people's mail and reports stay, and it says what they keep
    of USER. The daemon may keep running. If it is interrupted, run it again.
    """
    site = read_site()
    person = Person(one_user(user), site.mailboxes)
    if not site.exists:
        click.echo(f"Nothing is kept about {person.mailbox}: there is no site in {site.settings.state_dir}.")
        return
    kept = erasing.survey(site, person)
    _say("", _who(site, person, kept))
    if kept.has_work:
        _say(f"To be erased of {person.mailbox}:", _going(kept))
        confirm("This cannot be undone. Erase it?", yes)
        kept = _erase(site, person)
        click.echo(f"Erased {person.mailbox}, and ended their links. {readiness(site)}")
    else:
        erasing.shut_out(site, person)
        more = "more that can be erased " if kept.held or kept.reports or kept.blocked else ""
        click.echo(f"Nothing {more}is kept about {person.mailbox}. Any links of theirs have ended.")
    _say("What had to stay:", _staying(site, kept))
    for mailbox in site.mailboxes.owned_by(person.mailbox):
        warn(f"users.owners still names them for {mailbox}. Name another owner, or they get new links.")
    if erasing.has_rows(site, kept):
        warn("mail or reports for them came in meanwhile. Close the mailbox, and run this again.")


def _erase(site: Site, person: Person) -> Kept:
    try:
        return erasing.erase(site, person, rebuild)
    except (SpamdError, OSError) as error:
        raise SpamdError(f"{str(error).rstrip('.')}. The erasure is not finished; run it again.") from None


def _who(site: Site, person: Person, kept: Kept) -> Iterator[str]:
    if (target := site.mailboxes.name(person.mailbox)) != person.mailbox:
        yield f"{person.mailbox} is an alias of {target}, whose mailbox is left alone."
    if others := sorted({*person.aliases, *kept.names} - {person.mailbox}):
        yield f"These count as {person.mailbox} too: {some(others)}."
    if kept.similar and not kept.rows:
        yield f"Did you mean {some(kept.similar)}?"
    elif logins := [one for one in kept.similar if ("@" in one) != ("@" in person.mailbox)]:
        yield f"If this is the same person, erase that name too: {some(logins)}."


def _going(kept: Kept) -> Iterator[str]:
    for table, number in kept.rows.items():
        yield f"Their {_TITLES.get(table, table)}: {number:,}{_LOSSES.get(table, '')}"
    for table, changes in kept.rewrites.items():
        if changes:
            yield f"Mentions in other people's {_TITLES.get(table, table)}: {len(changes):,}"
    if kept.allowed:
        yield f"Entries on other people's allow lists: {len(kept.allowed):,}"
    if kept.is_unfinished:
        yield "What an interrupted erasure has left in the files"


def _staying(site: Site, kept: Kept) -> Iterator[str]:
    settings = site.settings
    if kept.held:
        due = show_time(max(kept.held.values()) + settings.quarantine.days * DAY)
        yield (
            f"Mail that is held for others and names them, or went to them too (ids {some(kept.held)}): "
            f"until it is released, or expires by {due}. Run this again then."
        )
    if kept.reports:
        yield (
            f"Their address or subject in reports that would lose their effect (ids {some(kept.reports)}): "
            "until `spamd forget --id ID`."
        )
    for mailbox, address in kept.blocked:
        whose, option = (mailbox, f" --user {mailbox}") if mailbox else ("the site", "")
        yield f"Their address on the block list of {whose}: until `spamd unlist{option} {address}`."
    if kept.shared_labels:
        yield (
            f"The text of mail that they wrote or got too, in others' labels ({kept.shared_labels:,}): "
            "until those are forgotten. Their address is not in it."
        )
    number, newest = kept.shared_decisions
    if newest:
        due = show_time(newest + settings.history.days * DAY)
        yield f"The subjects of mail that they got too, in others' history ({number:,}): until {due}."
    if kept.has_work and not site.database.is_sqlite:
        yield "Deleted rows in PostgreSQL's own files and log: until it reuses the room."
    for path in erasing.other_copies(site) if kept.has_work else ():
        yield f"Whatever is in {path}, an unused database or backup: until you delete it."


def _say(heading: str, lines: Iterable[str]) -> None:
    for place, line in enumerate(lines):
        if heading and not place:
            click.echo(heading)
        click.echo(f"  {line}" if heading else line)
