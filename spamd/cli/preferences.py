"""Allow and block lists and thresholds, for a user or for the site."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from spamd import SpamdError
from spamd.admin import list_notices
from spamd.admin.entries import shown, written
from spamd.admin.preferences import (
    Change,
    State,
    by_state,
    entries_in,
    everyones,
    of,
    set_entries,
    set_thresholds,
    thresholds_in_force,
)
from spamd.cli.context import note_alias, open_site, print_table, user_option, warn
from spamd.files import read_lines
from spamd.site import Site


def _takes_senders(command: Any) -> Any:
    from_file = click.option(
        "--file", type=click.Path(path_type=Path), help="A file with a sender on each line."
    )
    return click.command()(user_option(from_file(click.argument("senders", nargs=-1)(command))))


@_takes_senders
def allow(**arguments: Any) -> None:
    """Call these senders' mail ham, if it is authenticated and has no program attached.

    A sender is an address, a pasted From line, or a domain with those below it. A whole top-level domain
    is written '*.example'.
    """
    _change(True, **arguments)


@_takes_senders
def block(**arguments: Any) -> None:
    """Always call these senders' mail spam.

    A sender is an address, a pasted From line, or a domain with those below it. A whole top-level domain
    is written '*.example'.
    """
    _change(False, **arguments)


@_takes_senders
def unlist(**arguments: Any) -> None:
    """Take senders off the allow and block lists."""
    _change(None, **arguments)


def _mailbox(site: Site, user: str, *, to_set: bool) -> str:
    """An alias's mail is judged for its target, so a setting must go there. But what is listed or removed is
    that of the very name, or cleaning up after a leaver would clear their successor's."""
    if not to_set:
        note_alias(site, user)
        return site.mailboxes.plain(user)
    if site.mailboxes.is_alias(user):
        warn(f"{user} is an alias of {site.mailboxes.name(user)}, so this is about all mail to that mailbox.")
    return site.mailboxes.name(user)


def _change(state: State, user: str, file: Path | None, senders: tuple[str, ...]) -> None:
    if not (senders or file):
        raise click.UsageError("name a sender, or a --file of them")
    texts = [("", sender) for sender in senders]
    texts += [(f"{file}, line {number}: ", line) for number, line in read_lines(file)] if file else []
    if not texts:
        raise SpamdError(f"{file} lists no senders")
    site = open_site()
    mailbox = _mailbox(site, user, to_set=state is not None)
    whose, lists, entries = mailbox or "the whole site", of(site, mailbox).lists if state is None else {}, []
    for place, text in texts:
        try:
            entries += entries_in(text, lists)
        except SpamdError as error:
            raise SpamdError(f"{place}{error}") from None
    if state is None and (missing := set(entries) - lists.keys()):
        raise SpamdError(f"{shown(min(missing))} is not listed for {whose}; see `spamd preferences`")
    done = set_entries(site, mailbox, entries, state)
    click.echo("\n".join(list_notices.account(site, done, f" for {whose}")))
    if 0 < len(done.earlier) <= list_notices.MOST_NAMED:
        click.echo(f"To undo: {' && '.join(_undoing(done))}")
    for warning in list_notices.warnings(site, done):
        warn(warning)


def _undoing(done: Change) -> Iterator[str]:
    user = ["--user", done.mailbox] if done.mailbox else []
    for state, entries in by_state(done.earlier).items():
        command = {True: "allow", False: "block", None: "unlist"}[state]
        end_of_options = ["--"] if any(entry.startswith("-") for entry in entries) else []
        yield shlex.join(["spamd", command, *user, *end_of_options, *map(written, entries)])


@click.command()
@user_option
@click.option("--quarantine", type=float, help="Mail leaves the ham class at this probability.")
@click.option("--spam", type=float, help="Mail is spam from this probability.")
@click.option("--reset", is_flag=True, help="Go back to the site's, or for the site to the configuration's.")
def thresholds(user: str, quarantine: float | None, spam: float | None, reset: bool) -> None:
    """Show or set the thresholds."""
    site = open_site()
    is_given = quarantine is not None or spam is not None
    if reset and is_given and site.mailboxes.is_alias(user):
        raise click.UsageError("for an alias, give either --reset or new thresholds")
    mailbox = _mailbox(site, user, to_set=not reset)
    if reset:
        set_thresholds(site, mailbox, None)
    if is_given:
        old = thresholds_in_force(site, mailbox)
        set_thresholds(
            site, mailbox, (old[0] if quarantine is None else quarantine, old[1] if spam is None else spam)
        )
    quarantine, spam = thresholds_in_force(site, mailbox)
    click.echo(f"For {mailbox or 'the whole site'}, quarantine starts at {quarantine} and spam at {spam}.")


@click.command()
@click.option("--user", "-u", help="Only this mailbox's; '' for the site's.")
def preferences(user: str | None) -> None:
    """Show the lists and thresholds that have been set."""
    site = open_site()
    rows = []
    for mailbox, chosen in everyones(
        site, None if user is None else _mailbox(site, user, to_set=False)
    ).items():
        whose = mailbox or "(site)"
        rows += [(whose, "allow" if on else "block", shown(entry)) for entry, on in chosen.lists.items()]
        if chosen.thresholds:
            rows.append((whose, "thresholds", "quarantine {}, spam {}".format(*chosen.thresholds)))
    if rows:
        print_table(("User", "Kind", "Value"), rows, width=600)
    else:
        click.echo("No lists or thresholds have been set.")
