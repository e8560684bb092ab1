"""Learning in bulk."""

from contextlib import ExitStack
from typing import Any

import click

from spamd import SpamdError
from spamd.cli.context import confirm, open_site, progress_bar, user_option, yes_option
from spamd.cli.sorted_mail import LikeSaLearn, SortedMail, sorted_mail_options, warn_skipped
from spamd.learning import bulk


@click.command(cls=LikeSaLearn)
@user_option
@sorted_mail_options
@click.option(
    "--mbox", is_flag=True, expose_value=False, help="Accepted for sa-learn's sake; mboxes are recognised."
)
@yes_option
def train(user: str, yes: bool, **named: Any) -> None:
    """Learn from mail that is already sorted.

    ACCOUNT is a whole Maildir tree, Thunderbird's or Apple Mail's folder, a Google Takeout mbox, or
    imaps://USER@HOST with the password in IMAP_PASSWORD or typed when asked. Its Junk is learned as spam,
    and its Inbox, Sent and Archive as ham.

    What is known already is skipped, so a run that was interrupted can simply be started again.
    """
    mail = SortedMail(**named)
    if not mail.is_named:
        raise click.UsageError("say what to learn: --spam PATH, --ham PATH, --index FILE or an account")
    site = open_site()
    with ExitStack() as stack:
        groups = mail.find(stack)
        if mail.account:
            confirm("Learn these?", yes)
        if not (messages := bulk.interleave(groups)):
            raise SpamdError("found no messages to learn")
        with progress_bar(len(messages), "Learning") as advance:
            trained = bulk.train(site, messages, site.mailboxes.name(user), advance)

    from spamd.admin.status import readiness

    warn_skipped(trained.problems)
    click.echo(
        f"Learned {trained.ham:,} ham and {trained.spam:,} spam; {trained.known:,} were known already."
    )
    if trained.replaced:
        click.echo(f"{trained.replaced:,} of them took the place of an earlier label.")
    click.echo(readiness(site))
    click.get_current_context().exit(int(bool(trained.problems)))
