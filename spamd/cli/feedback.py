"""Single reports: making them, listing them and taking them back."""

from typing import Any

import click

from spamd import SpamdError
from spamd.cli.context import (
    Moment,
    confirm,
    json_option,
    note_alias,
    open_site,
    print_rows,
    show_owner,
    show_time,
    whose,
    whose_options,
    yes_option,
)
from spamd.cli.retrain import rebuild
from spamd.learning import labels
from spamd.learning.outlook import OUTRANKING, Reported, in_words, outlook
from spamd.records import SITE, Selection, Source
from spamd.site import Site
from spamd.sources.files import find_all, read_one

_TIME = "A date, a time, or how long ago: 2027-01-31, '2027-01-31 14:00', 3h, 2d."


def selection_options(command: Any) -> Any:
    for option in (
        click.option("--disputed", is_flag=True, help="Reports against a model that was 99% sure."),
        click.option("--label", type=click.Choice(["spam", "ham"], case_sensitive=False)),
        click.option(
            "--source", type=click.Choice([source.value for source in Source], case_sensitive=False)
        ),
        click.option("--until", type=Moment(), help="Labels from before this."),
        click.option("--since", type=Moment(), help=_TIME),
        whose_options("This mailbox's labels. Default: anyone's.", "The administrator's labels."),
    ):
        command = option(command)
    return command


def _selection(
    site: Site, user: str | None, for_site: bool, label: str | None, disputed: bool, **others: Any
) -> Selection:
    user = whose(user, for_site, exists=True)
    note_alias(site, user)
    mailbox, spam = (
        None if user is None else site.mailboxes.plain(user),
        None if label is None else label == "spam",
    )
    return Selection(mailbox, spam=spam, disputed=disputed or None, **others)


@click.command()
@click.argument("label", type=click.Choice(["spam", "ham"], case_sensitive=False))
@whose_options("Make it this mailbox's label.", "Make it the administrator's, as is the default.")
@click.argument("file")
def mark(label: str, user: str | None, for_site: bool, file: str) -> None:
    """Report one message as spam or ham.

    FILE may be - for standard input. The report decides that user's next near-copy.
    """
    user = whose(user, for_site) or SITE
    raw = read_one(file, f"mark takes one; see `spamd train --{label}`")
    site = open_site()
    mailbox, spam = site.mailboxes.name(user), label == "spam"
    learned = labels.report(site, raw, user, spam=spam, source=Source.MARK)
    click.echo(f"{'Learned' if learned.is_new else 'Already known'} as {label}, for {show_owner(mailbox)}.")
    for one in learned.attached:
        click.echo(f"  Attached, and learned in its place: {one.sender}: {one.subject}")
    if site.refresh():
        similar = outlook(site, [Reported(one, mailbox, spam, user) for one in learned.messages])
        if similar in OUTRANKING:
            click.echo(in_words(similar, spam))


@click.command()
@selection_options
@click.option("--id", "ids", type=click.IntRange(1, 2**62), multiple=True, help="A label's number.")
@yes_option
@click.argument("paths", nargs=-1)
def forget(yes: bool, paths: tuple[str, ...], ids: tuple[int, ...], **options: Any) -> None:
    """Take labels back, and erase their text.

    Takes those that match all that is given: the messages at PATHS, a user, a time, a source.
    The model is then rebuilt without them.
    """
    if not (paths or ids) and all(value is None or value is False for value in options.values()):
        raise click.UsageError("say what to forget: a message, --id, --user, --site, a time or --source")
    found = [stored for path in paths for stored in find_all(path, any_text=True)]
    if paths and not found:
        raise SpamdError(f"found no messages in {', '.join(paths)}")
    site = open_site()
    selection = _selection(site, ids=ids or None, **options)
    if paths:
        meant = (labels.identities_of(site, stored.read(), selection.mailbox or SITE) for stored in found)
        selection = selection._replace(identities=[identity for some in meant for identity in some])
    if not (paths or ids) and (number := labels.count(site, selection)):
        owner = "any owner" if selection.mailbox is None else selection.mailbox or "the administrator"
        confirm(f"Forget {_labels(number)} of {owner}?", yes)
    gone = labels.forget(site, selection, rebuild)
    click.echo(f"Forgot {_labels(gone)}.")


@click.group()
def feedback() -> None:
    """Show who taught what."""


@feedback.command("list")
@selection_options
@click.option("--limit", type=click.IntRange(1, 2**62), default=100, show_default=True)
@json_option
def list_feedback(limit: int, as_json: bool, **options: Any) -> None:
    """List labels, newest first. Settled mail is shown only with --source settled."""
    site = open_site()
    found = labels.newest(site, _selection(site, **options), limit)
    rows = [
        {
            "id": label.id,
            "time": show_time(label.created, as_json),
            "user": label.mailbox if as_json else label.mailbox or "(site)",
            "label": "spam" if label.spam else "ham",
            "source": label.source,
            "disputed": label.disputed if as_json else "yes" * label.disputed,
            "sender": "" if label.source == Source.SETTLED else label.sender,
            "subject": label.subject,
        }
        for label in found
    ]
    print_rows(rows, as_json, "No labels.")


@feedback.command()
@click.option("--since", type=Moment(), help=_TIME)
@click.option("--limit", type=click.IntRange(1, 2**62), default=20, show_default=True)
@json_option
def dissenters(since: float | None, limit: int, as_json: bool) -> None:
    """List who most often contradicts the site.

    A report is disputed if the site's model was 99% sure of the opposite. See them with
    `spamd feedback list --user USER --disputed`; `spamd forget` takes the same options.
    """
    found = labels.dissenters(open_site(), Selection(since=since), limit)
    rows = [{"user": one.mailbox, "disputed": one.disputed, "reports": one.reports} for one in found]
    print_rows(rows, as_json, "No report is disputed.")


def _labels(number: int) -> str:
    return f"{number:,} label{'' if number == 1 else 's'}"
