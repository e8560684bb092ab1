"""Held mail."""

import sys
from collections.abc import Sequence

import click

from spamd import DAY, SpamdError
from spamd.cli.context import json_option, open_site, print_rows, show_time, warn
from spamd.mail.text import printable
from spamd.protocols.relay.delivery import session
from spamd.quarantine.deeds import Deed
from spamd.quarantine.hold import NotHeld, address_of, fetch, find, listing
from spamd.records import Actor, Held
from spamd.site import Site

ids_argument = click.argument("ids", type=int, nargs=-1, required=True)


@click.group()
def quarantine() -> None:
    """List, show, release, delete and restore held mail."""


@quarantine.command("list")
@click.option("--user", "-u", help="Only what is held for this mailbox.")
@click.option("--hidden", is_flag=True, help="What was deleted or called spam, and can still be restored.")
@json_option
def list_held(user: str | None, hidden: bool, as_json: bool) -> None:
    """List held mail, newest first. A message that is held for several people has an id for each."""
    site = open_site()
    claims = listing(site, None if user is None else site.mailboxes.name(user), hidden=hidden)
    rows = [
        {
            "id": claim.id,
            "time": show_time(claim.created, as_json),
            "user": claim.mailbox,
            "verdict": claim.verdict,
            "probability": claim.probability if as_json else f"{claim.probability:.4f}",
            "reason": claim.reason,
            "sender_name" if as_json else "name": claim.sender_name,
            "sender": claim.sender,
            "authenticated": claim.authenticated if as_json else "yes" if claim.authenticated else "no",
            "subject": claim.subject,
        }
        for claim in sorted(claims, reverse=True)
    ]
    print_rows(rows, as_json, f"No mail is {'hidden' if hidden else 'held'}.")


@quarantine.command()
@click.argument("held_id", metavar="ID", type=int)
def show(held_id: int) -> None:
    """Print a held message.

    A file or pipe gets it byte for byte, and a terminal without control characters.
    """
    _, raw = fetch(open_site(), held_id, or_hidden=True)
    if sys.stdout.isatty():
        for line in raw.decode(errors="replace").splitlines():
            click.echo(printable(line, len(line)))
    else:
        click.echo(raw, nl=False)


@quarantine.command()
@ids_argument
def release(ids: tuple[int, ...]) -> None:
    """Deliver held mail through the relay, and learn it as its recipient's ham.

    What the relay refuses stays held, teaches nothing, and does not stop the rest.
    """
    site = open_site()
    claims, problems = _find(site, ids, hidden=False)
    with session(site.settings) as deliver:
        failed = dict(Deed(site, Actor.COMMAND).release(claims, deliver))
    for claim in claims:
        if error := failed.get(claim):
            problems.append(f"message {claim.id} for {address_of(claim)} stays held: {error}")
        else:
            click.echo(f"Released {claim.id}.")
    _fail(problems)


@quarantine.command()
@ids_argument
@click.option("--spam", is_flag=True, help="Also learn it as its recipient's spam.")
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
def delete(ids: tuple[int, ...], spam: bool) -> None:
    """Hide held mail. It is removed when it would have expired, and `restore` brings it back until then."""
    site = open_site()
    claims, problems = _find(site, ids, hidden=False)
    hidden = Deed(site, Actor.COMMAND).hide(claims, spam=spam)
    for claim in hidden:
        until = show_time(claim.created + site.settings.quarantine.days * DAY)
        click.echo(f"Deleted {claim.id}. `spamd quarantine restore {claim.id}` brings it back until {until}.")
    _fail(problems + [f"message {claim.id} is being delivered" for claim in {*claims} - {*hidden}])


@quarantine.command()
@ids_argument
def restore(ids: tuple[int, ...]) -> None:
    """Bring back hidden mail, and take back what was learned from hiding it."""
    site = open_site()
    claims, problems = _find(site, ids, hidden=True)
    for claim in Deed(site, Actor.COMMAND).restore(claims):
        click.echo(f"Brought back {claim.id}.")
    _fail(problems)


def _find(site: Site, ids: Sequence[int], *, hidden: bool) -> tuple[list[Held], list[str]]:
    """Those that the command is for, and what is wrong with the others."""
    found = {claim.id: claim for claim in find(site, ids)}
    state = "held, not hidden" if hidden else "hidden; `spamd quarantine restore` brings it back"
    problems = [str(NotHeld(one)) for one in ids if one not in found]
    problems += [f"message {claim.id} is {state}" for claim in found.values() if claim.hidden != hidden]
    return [claim for claim in found.values() if claim.hidden == hidden], problems


def _fail(problems: Sequence[str]) -> None:
    for problem in problems[:-1]:
        warn(problem)
    if problems:
        raise SpamdError(printable(problems[-1], 1000))
