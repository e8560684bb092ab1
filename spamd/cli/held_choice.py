"""Which held mail a command is for: that with these ids, or all that meets some conditions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import click

from spamd.admin.findings import some
from spamd.cli.context import Moment, confirm, note_alias
from spamd.mail.text import printable
from spamd.quarantine.hold import NotHeld, find
from spamd.quarantine.selection import matching
from spamd.records import Held
from spamd.site import Site
from spamd.templating import plural


def _not_blank(context: click.Context, _: click.Parameter, user: str | None) -> str | None:
    if user is not None and not user.strip():
        raise click.BadParameter("it is blank")
    return user


def filter_options(command: Any) -> Any:
    for option in (
        click.option(
            "--before", type=Moment(), help="Only what came before this, such as 2027-01-31 or 30d."
        ),
        click.option("--undeliverable", is_flag=True, help="Only what the relay has refused."),
        click.option("--overdue", is_flag=True, help="Only what has expired."),
        click.option("--user", "-u", callback=_not_blank, help="Only what is held for this mailbox."),
    ):
        command = option(command)
    return command


def choice_options(command: Any) -> Any:
    return click.argument("ids", type=int, nargs=-1)(filter_options(command))


def choose(
    site: Site, ids: Sequence[int], filters: Mapping[str, Any], *, hidden: bool = False
) -> tuple[list[Held], list[str]]:
    """Those that the command is for, and what is wrong with the other ids."""
    if bool(ids) == any(filters.values()):
        raise click.UsageError("give either ids, or some of --user, --overdue, --undeliverable and --before")
    if not ids:
        note_alias(site, filters["user"])
        if not (claims := matching(site, hidden=hidden, **filters)):
            click.echo(f"No such mail is {'hidden' if hidden else 'held'}.")
        return claims, []
    found = {claim.id: claim for claim in find(site, ids)}
    state = "held, not hidden" if hidden else "hidden; `spamd quarantine restore` brings it back"
    problems = [str(NotHeld(one)) for one in ids if one not in found]
    problems += [f"message {claim.id} is {state}" for claim in found.values() if claim.hidden != hidden]
    return [claim for claim in found.values() if claim.hidden == hidden], problems


def ask(question: str, claims: Sequence[Held], yes: bool) -> None:
    """The `{}` in the question becomes how many they are, and whose."""
    if mailboxes := Counter(printable(claim.mailbox) for claim in claims).most_common():
        whose = some(f"{name} ({number:,})" for name, number in mailboxes)
        confirm(question.replace("{}", f"{plural(len(claims), 'message')} for {whose}", 1), yes)
