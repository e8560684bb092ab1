"""The log of verdicts."""

import json

import click

from spamd.admin.history import search
from spamd.cli.context import json_option, open_site, print_table, show_time
from spamd.mailboxes import one_user

_SHOWN = ("sender", "subject", "message_id", "queue_id", "verdict", "probability", "reason", "action")


@click.command()
@click.argument("words", nargs=-1)
@click.option("--user", "-u", help="Only mail to this mailbox.")
@click.option("--limit", type=click.IntRange(1, 10**6), default=50, show_default=True)
@json_option
def history(words: tuple[str, ...], user: str | None, limit: int, as_json: bool) -> None:
    """Find what became of a message. Shows verdicts as they were made, newest first.

    Each of WORDS must occur, in any case, in the recipient, sender, subject, Message-ID, queue id or
    decision id.

    \b
      spamd history bob@example.com invoice
      spamd history --user bob@example.com acme.example
      spamd history '<20270102.4711@acme.example>'
      spamd history 4Xk2Lp0QzWz9s
      spamd history id=5f0c2a9be1d47733      (from the X-Spamd-Verdict header)
    """
    site = open_site()
    mailbox = None if user is None else site.mailboxes.name(one_user(user))
    found = search(site, " ".join(words), mailbox, limit)
    if as_json:
        rows = [
            {
                "id": decision.scan_id,
                "time": show_time(decision.created, as_json),
                "user": decision.mailbox,
                **{name: getattr(decision, name) for name in _SHOWN},
                "held_id": held_id,
            }
            for _, decision, held_id in found
        ]
        click.echo(json.dumps(rows, indent=1))
    elif found:
        print_table(
            ("Time", "User", "Verdict", "Probability", "Reason", "Action", "Queue id", "Sender", "Subject"),
            (
                (
                    show_time(made.created),
                    made.mailbox or "-",
                    made.verdict,
                    f"{made.probability:.4f}",
                    made.reason,
                    f"held as {held_id}" if held_id else made.action,
                    made.queue_id or "-",
                    made.sender,
                    made.subject,
                )
                for _, made, held_id in found
            ),
        )
    else:
        click.echo(f"Nothing found. Decisions are kept for {site.settings.history.days:g} days.")
