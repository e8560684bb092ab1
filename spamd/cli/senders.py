"""What reports have concluded about senders."""

import click

from spamd.admin.senders import concluded, undo
from spamd.cli.context import (
    current_site,
    json_option,
    note_alias,
    print_rows,
    show_time,
    whose,
    whose_options,
)
from spamd.cli.retrain import rebuild


@click.command()
@whose_options("This mailbox's. Default: everyone's.", "The administrator's.")
@click.option(
    "--undo", "sender", metavar="SENDER", help="Take back the reports behind it. Needs --user or --site."
)
@json_option
def senders(user: str | None, for_site: bool, sender: str | None, as_json: bool) -> None:
    """Show the senders that reports have stopped or trust.

    Two reports of a sender's mailings stop them. "Not spam" trusts an authenticated address.
    """
    user, site = whose(user, for_site, exists=True), current_site()
    note_alias(site, user)
    mailbox = None if user is None else site.mailboxes.plain(user)
    if sender is not None:
        if mailbox is None:
            raise click.UsageError("say whose reports to take back: --user MAILBOX, or --site")
        number = undo(site, concluded(site, mailbox), sender, rebuild)
        click.echo(f"Took back {number:,} report{'' if number == 1 else 's'}.")
        return
    rows = [
        {
            "user": one.mailbox if as_json else one.mailbox or "(site)",
            "state": "stopped" if one.is_stopped else "trusted",
            "sender": one.sender,
            "reports": len(one.reports),
            "time": show_time(one.last_report, as_json),
        }
        for one in concluded(site, mailbox)
    ]
    print_rows(rows, as_json, "No sender is stopped or trusted.")
