"""spamd beside another filter."""

import json

import click

from spamd import SpamdError
from spamd.admin.trial import Disagreement, compare
from spamd.cli.context import (
    Moment,
    json_option,
    open_site,
    print_rows,
    print_table,
    show_time,
    user_option,
    warn,
)

_GROUPS = {"spamd": "spamd alone", "other": "the other filter alone"}


@click.command()
@user_option
@click.option(
    "--since", type=Moment(), help="Such as 2027-01-31, or 2d. Default: as far as the history goes."
)
@click.option(
    "--limit", type=click.IntRange(0, 10**6), default=50, show_default=True, help="Messages to list."
)
@json_option
def trial(user: str, since: float | None, limit: int, as_json: bool) -> None:
    """Show where spamd and your present filter disagreed, and who was right by the users' reports.

    It covers the mail that came while `trial = true` was set, once for each recipient.
    """
    site = open_site()
    found = compare(site, since or 0.0, site.mailboxes.name(user) if user else None, limit)
    if not any(group.messages for group in found.groups):
        advice = "" if site.settings.is_alongside else "; set `trial = true`, and reload spamd"
        raise SpamdError(f"no such mail has been judged beside another filter{advice}")
    if not found.has_seen_other:
        warn("no message had another filter's headers. That filter must come first, and must mark its spam")
    ours, theirs = found.times_right()
    rows = [_row(one, as_json) for one in found.disagreements]
    if as_json:
        groups = [group._asdict() for group in found.groups]
        right = {"spamd": ours, "other": theirs}
        click.echo(json.dumps({"groups": groups, "right": right, "disagreements": rows}, indent=1))
        return
    print_table(
        ("Flagged by", "Messages", "Reported as spam", "Reported as not spam"),
        (
            (_GROUPS.get(name, name), *(f"{number:,}" for number in numbers))
            for name, *numbers in found.groups
        ),
    )
    click.echo(
        f"\nWhere they disagreed and it was reported, spamd was right {ours:,} of {ours + theirs:,} times."
    )
    click.echo("Users report what lands in the wrong folder, so they seldom confirm the other filter.\n")
    if limit:
        print_rows(rows, False, "They never disagreed.")


def _row(one: Disagreement, as_json: bool) -> dict[str, object]:
    made = one.decision
    return {
        "time": show_time(made.created, as_json),
        "id": made.scan_id,
        "user": made.mailbox,
        "spamd": made.verdict,
        "other": "spam" if made.rival == "spam" else "ham",
        "right": one.right or (None if as_json else "-"),
        "sender": made.sender,
        "subject": made.subject,
    }
