"""The log of verdicts."""

import json

import click

from spamd.admin.history import FATES, WIDENED, Found, search
from spamd.cli.context import json_option, open_site, print_table, show_time
from spamd.mailboxes import one_user
from spamd.records import Actor

_SHOWN = (
    "sender",
    "sender_name",
    "subject",
    "message_id",
    "queue_id",
    "verdict",
    "probability",
    "reason",
    "action",
)


@click.command()
@click.argument("words", nargs=-1)
@click.option("--user", "-u", help="Only mail to this mailbox.")
@click.option("--limit", type=click.IntRange(1, 10**6), default=50, show_default=True)
@json_option
def history(words: tuple[str, ...], user: str | None, limit: int, as_json: bool) -> None:
    """Find what became of a message. Shows each recipient's verdict and fate, newest first.

    Each of WORDS must occur, in any case: a name, an address or alias, the envelope's sender, the client,
    a Message-ID, a queue id or a decision id, or a part of a domain or of the subject. Names, addresses and
    ids match only whole, and other text in part from four letters on. If nothing is found, an alias then
    stands for its mailbox.

    The fate is delivered, junk (passed on, tagged), rejected, held, released, deleted, expired (passed on,
    tagged, as nobody acted), redirected (sent to another address), or unknown (left the quarantine before
    fates were recorded).

    \b
      spamd history bob@example.com invoice
      spamd history --user bob@example.com acme.example
      spamd history 'From: Ann Lee <ann@acme.example>'
      spamd history 192.0.2.7
      spamd history '<20270102.4711@acme.example>'
      spamd history 4Xk2Lp0QzWz9s
      spamd history id=5f0c2a9be1d47733      (from the X-Spamd-Verdict header)
    """
    site = open_site()
    mailbox = None if user is None else site.mailboxes.name(one_user(user))
    found = search(site, " ".join(words), mailbox, limit)
    if found and found[0].is_widened:
        click.echo(WIDENED, err=True)
    if as_json:
        click.echo(json.dumps([*map(_as_json, found)], indent=1))
    elif found:
        headings = (
            "Time",
            "User",
            "Verdict",
            "Probability",
            "Reason",
            "Fate",
            "Id",
            "Queue id",
            "Sender",
            "Subject",
        )
        print_table(headings, map(_as_row, found))
    else:
        click.echo(f"Nothing found. Decisions are kept for {site.settings.history.days:g} days.")


def _as_json(found: Found) -> dict[str, object]:
    made = found.decision
    times = {"time": show_time(made.created, True), "fate_time": show_time(found.since, True)}
    return found.facts() | times | {"user": made.mailbox} | {name: getattr(made, name) for name in _SHOWN}


def _as_row(found: Found) -> tuple[str, ...]:
    made = found.decision
    user = f"{made.mailbox or '-'}{made.recipient and f' (as {made.recipient})'}"
    sender = f"{made.sender_name[:30]} <{made.sender}>" if made.sender_name else made.sender
    judged = made.verdict, f"{made.probability:.4f}", made.reason
    ids = made.scan_id, made.queue_id or "-"
    return show_time(made.created), user, *judged, _fate(found), *ids, sender, made.subject


def _fate(found: Found) -> str:
    if found.held_id:
        return f"held as {found.held_id}"
    by = f" by {found.actor}" if found.actor not in (None, Actor.EXPIRY) else ""
    when = f", {show_time(found.since)}" if found.actor else ""
    return (
        f"{FATES[found.fate].lower()}{by}{when}{f'; hidden as {found.stored_id}' if found.stored_id else ''}"
    )
