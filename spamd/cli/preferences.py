"""Allow and block lists and thresholds, for a user or for the site."""

from pathlib import Path
from typing import Any

import click

from spamd import SpamdError
from spamd.admin.preferences import (
    clean_pattern,
    everyones,
    of,
    set_listed,
    set_thresholds,
    thresholds_in_force,
)
from spamd.cli.context import open_site, print_table, user_option, warn
from spamd.files import read_lines


def _takes_senders(command: Any) -> Any:
    from_file = click.option(
        "--file", type=click.Path(path_type=Path), help="A file with a sender on each line."
    )
    return click.command()(user_option(from_file(click.argument("senders", nargs=-1)(command))))


@_takes_senders
def allow(**arguments: Any) -> None:
    """Always call these senders' mail ham, if it is authenticated.

    A sender is an address, or a domain with those below it.
    """
    _change(True, "Allowed", **arguments)


@_takes_senders
def block(**arguments: Any) -> None:
    """Always call these senders' mail spam.

    A sender is an address, or a domain with those below it.
    """
    _change(False, "Blocked", **arguments)


@_takes_senders
def unlist(**arguments: Any) -> None:
    """Take senders off the allow and block lists."""
    _change(None, "Unlisted", **arguments)


def _change(allowed: bool | None, verb: str, user: str, file: Path | None, senders: tuple[str, ...]) -> None:
    if not (senders or file):
        raise click.UsageError("name a sender, or a --file of them")
    patterns = [clean_pattern(sender) for sender in senders]
    if file:
        patterns += [clean_pattern(line, f"{file}, line {number}: ") for number, line in read_lines(file)]
    if not patterns:
        raise SpamdError(f"{file} lists no senders")
    site = open_site()
    mailbox = site.mailboxes.name(user)
    if allowed is None and (missing := set(patterns) - of(site, mailbox).lists.keys()):
        raise SpamdError(
            f"{min(missing)} is not listed for {mailbox or 'the whole site'}; see `spamd preferences`"
        )
    set_listed(site, mailbox, patterns, allowed)
    which = patterns[0] if len(patterns) == 1 else f"{len(patterns)} senders"
    click.echo(f"{verb} {which} for {mailbox or 'the whole site'}.")
    if allowed and site.settings.dns.servers == ():
        warn("anyone can forge From, and with dns.servers empty no sender is authenticated or allowed")


@click.command()
@user_option
@click.option("--quarantine", type=float, help="Mail leaves the ham class at this probability.")
@click.option("--spam", type=float, help="Mail is spam from this probability.")
@click.option("--reset", is_flag=True, help="Go back to the site's, or for the site to the configuration's.")
def thresholds(user: str, quarantine: float | None, spam: float | None, reset: bool) -> None:
    """Show or set the thresholds."""
    site = open_site()
    mailbox = site.mailboxes.name(user)
    if reset:
        set_thresholds(site, mailbox, None)
    if quarantine is not None or spam is not None:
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
    for mailbox, chosen in everyones(site, None if user is None else site.mailboxes.name(user)).items():
        whose = mailbox or "(site)"
        rows += [(whose, "allow" if allowed else "block", entry) for entry, allowed in chosen.lists.items()]
        if chosen.thresholds:
            rows.append((whose, "thresholds", "quarantine {}, spam {}".format(*chosen.thresholds)))
    if rows:
        print_table(("User", "Kind", "Value"), rows)
    else:
        click.echo("No lists or thresholds have been set.")
