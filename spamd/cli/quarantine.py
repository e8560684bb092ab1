"""Held mail."""

import sys

import click

from spamd.cli.context import confirm, json_option, open_site, print_rows, show_time, yes_option
from spamd.mail.text import printable
from spamd.protocols.relay.delivery import sender
from spamd.quarantine import release as held_mail
from spamd.quarantine.hold import fetch, listing
from spamd.records import Source

ids_argument = click.argument("ids", type=int, nargs=-1, required=True)


@click.group()
def quarantine() -> None:
    """List, show, release and delete held mail."""


@quarantine.command("list")
@click.option("--user", "-u", help="Only what is held for this mailbox.")
@json_option
def list_held(user: str | None, as_json: bool) -> None:
    """List held mail, newest first. A message that is held for several people has an id for each."""
    site = open_site()
    rows = [
        {
            "id": claim.id,
            "time": show_time(claim.created, as_json),
            "user": claim.mailbox,
            "verdict": claim.verdict,
            "probability": claim.probability if as_json else f"{claim.probability:.4f}",
            "reason": claim.reason,
            "sender": claim.sender,
            "subject": claim.subject,
        }
        for claim in sorted(listing(site, None if user is None else site.mailboxes.name(user)), reverse=True)
    ]
    print_rows(rows, as_json, "No mail is held.")


@quarantine.command()
@click.argument("held_id", metavar="ID", type=int)
def show(held_id: int) -> None:
    """Print a held message.

    A file or pipe gets it byte for byte, and a terminal without control characters.
    """
    _, raw = fetch(open_site(), held_id)
    if sys.stdout.isatty():
        for line in raw.decode(errors="replace").splitlines():
            click.echo(printable(line, len(line)))
    else:
        click.echo(raw, nl=False)


@quarantine.command()
@ids_argument
def release(ids: tuple[int, ...]) -> None:
    """Deliver held mail through the relay, and learn it as its recipient's ham."""
    site = open_site()
    for held_id in ids:
        held_mail.release(site, held_id, sender(site.settings))
        click.echo(f"Released {held_id}.")


@quarantine.command()
@ids_argument
@click.option("--spam", is_flag=True, help="Also learn it as its recipient's spam.")
@yes_option
def delete(ids: tuple[int, ...], spam: bool, yes: bool) -> None:
    """Delete held mail for good."""
    site = open_site()
    for held_id in ids:
        fetch(site, held_id)
    confirm(f"Delete {', '.join(map(str, ids))} for good?", yes)
    for held_id in dict.fromkeys(ids):
        if spam:
            held_mail.confirm_spam(site, held_id, Source.MARK)
        else:
            held_mail.delete(site, held_id)
        click.echo(f"Deleted {held_id}.")
