"""Held mail."""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from spamd import DAY, SpamdError
from spamd.cli.context import json_option, note_alias, open_site, print_rows, show_time, warn, yes_option
from spamd.cli.held_choice import ask, choice_options, choose, filter_options
from spamd.mail.text import printable
from spamd.protocols.relay import maildir
from spamd.protocols.relay.sending import session
from spamd.quarantine.deeds import Deed
from spamd.quarantine.hold import address_of, fetch
from spamd.quarantine.release import deliver_tagged, restorable_until
from spamd.quarantine.selection import exported, matching
from spamd.records import Actor, Held
from spamd.templating import plural

_ADDRESS = re.compile(r"[^\s<>,;@]+@[^\s<>,;@]+")


@click.group()
def quarantine() -> None:
    """List, show, release, deliver, export, delete and restore held mail."""


@quarantine.command("list")
@filter_options
@click.option("--hidden", is_flag=True, help="What was deleted or called spam, and can still be restored.")
@json_option
def list_held(hidden: bool, as_json: bool, **filters: Any) -> None:
    """List held mail, newest first. A message that is held for several people has an id for each."""
    site = open_site()
    note_alias(site, filters["user"])
    claims = matching(site, hidden=hidden, **filters)[::-1]
    rows: list[dict[str, Any]] = [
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
        for claim in claims
    ]
    if as_json or any(claim.refusal for claim in claims):
        for row, claim in zip(rows, claims, strict=True):
            retry = max(claim.retry_at, claim.created + site.settings.quarantine.days * DAY)
            is_waiting = claim.refusal and not hidden
            row["refusals"] = claim.refusals
            row["retry"] = show_time(retry, as_json) if is_waiting else None if as_json else ""
            row["refusal"] = claim.refusal if as_json else claim.refusal.split(" the message: ", 1)[-1]
    print_rows(
        rows, as_json, f"No {'such ' * any(filters.values())}mail is {'hidden' if hidden else 'held'}."
    )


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
@choice_options
@yes_option
def release(ids: tuple[int, ...], yes: bool, **filters: Any) -> None:
    """Deliver held mail through the relay, and learn it as its recipient's ham.

    What the relay refuses stays held, teaches nothing, and does not stop the rest.
    """
    site = open_site()
    claims, problems = choose(site, ids, filters)
    ask("Release {}, and learn that as ham?", claims, yes or bool(ids))
    with session(site.settings, site.mailboxes) as send:
        failed = dict(Deed(site, Actor.COMMAND).release(claims, send))
    _tell("Released", claims, failed, problems)


@quarantine.command()
@choice_options
@click.option("--to", "address", metavar="ADDRESS", help="To this address, in place of its recipient.")
@yes_option
def deliver(ids: tuple[int, ...], address: str | None, yes: bool, **filters: Any) -> None:
    """Deliver held mail now, tagged as at expiry. Nothing is learned."""
    if address is not None and not _ADDRESS.fullmatch(address):
        raise click.UsageError(f"--to: expected one address, such as ann@example.org, not {address[:100]!r}")
    site = open_site()
    if address and site.mailboxes.is_missing(address):  # the relay may take it, and bounce it later
        raise SpamdError(
            f"--to: {address} is no known mailbox or alias. If it is a new one, add it to users.mailboxes, "
            "or run `spamd setup postfix --refresh`"
        )
    claims, problems = choose(site, ids, filters)
    ask(f"Deliver {{}}{f' to {address}' if address else ''}, tagged?", claims, yes or bool(ids))
    with session(site.settings, site.mailboxes) as send:
        failed = dict(deliver_tagged(site, claims, send, address or ""))
    _tell("Delivered", claims, failed, problems)


@quarantine.command()
@choice_options
@click.option(
    "--into", "folder", type=click.Path(path_type=Path), required=True, help="A Maildir, new or not."
)
def export(ids: tuple[int, ...], folder: Path, **filters: Any) -> None:
    """Copy held mail into a Maildir, with its envelope in Return-Path and X-Original-To. It stays held."""
    site, number = open_site(), 0
    claims, problems = choose(site, ids, filters)
    try:
        for raw in exported(site, claims):
            maildir.deliver(folder, raw)
            number += 1
    except OSError as error:
        problems.append(f"cannot write in {folder}: {error.strerror}")
    click.echo(f"Copied {plural(number, 'message')} into {folder}.")
    _fail(problems)


@quarantine.command()
@choice_options
@click.option("--spam", is_flag=True, help="Also learn it as its recipient's spam.")
@yes_option
def delete(ids: tuple[int, ...], spam: bool, yes: bool, **filters: Any) -> None:
    """Hide held mail. It is removed when it would have expired, and `restore` brings it back until then.

    However old it is, it is kept for a day.
    """
    site = open_site()
    claims, problems = choose(site, ids, filters)
    ask("Delete {}" + ", and learn that as spam" * spam + "?", claims, yes or bool(ids))
    hidden = Deed(site, Actor.COMMAND).hide(claims, spam=spam)
    for claim in hidden:
        until = show_time(restorable_until(site, claim))
        click.echo(f"Deleted {claim.id}. `spamd quarantine restore {claim.id}` brings it back until {until}.")
    _fail(problems + [f"message {claim.id} is being delivered" for claim in {*claims} - {*hidden}])


@quarantine.command()
@choice_options
@yes_option
def restore(ids: tuple[int, ...], yes: bool, **filters: Any) -> None:
    """Bring back hidden mail, and take back what was learned from hiding it."""
    site = open_site()
    claims, problems = choose(site, ids, filters, hidden=True)
    ask("Bring back {}?", claims, yes or bool(ids))
    for claim in Deed(site, Actor.COMMAND).restore(claims):
        click.echo(f"Brought back {claim.id}.")
    _fail(problems)


def _tell(done: str, claims: Sequence[Held], failed: Mapping[Held, SpamdError], problems: list[str]) -> None:
    for claim in claims:
        if error := failed.get(claim):
            problems.append(f"message {claim.id} for {address_of(claim)} stays held: {error}")
        else:
            click.echo(f"{done} {claim.id}.")
    _fail(problems)


def _fail(problems: Sequence[str]) -> None:
    for problem in problems[:-1]:
        warn(problem)
    if problems:
        raise SpamdError(printable(problems[-1], 1000))
