"""Learning in bulk."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from spamd import SpamdError
from spamd.cli.context import confirm, open_site, progress_bar, show_owner, whose, whose_options, yes_option
from spamd.cli.sorted_mail import LikeSaLearn, SortedMail, sorted_mail_options, warn_skipped
from spamd.learning import bulk
from spamd.learning.bulk import Sorted
from spamd.records import SITE
from spamd.site import Site
from spamd.sources.owners import owners_of


@click.command(cls=LikeSaLearn)
@whose_options("Make them this mailbox's labels.", "Make them the administrator's, which bind every user.")
@sorted_mail_options
@click.option(
    "--mbox", is_flag=True, expose_value=False, help="Accepted for sa-learn's sake; mboxes are recognised."
)
@yes_option
def train(user: str | None, for_site: bool, yes: bool, **named: Any) -> None:
    """Learn from mail that is already sorted.

    ACCOUNT is a whole Maildir tree, Thunderbird's or Apple Mail's folder, a Google Takeout mbox, or
    imaps://USER@HOST with the password in IMAP_PASSWORD or typed when asked. Its Junk is learned as spam,
    and its Inbox, Sent and Archive as ham.

    Without --user or --site, an account or a Maildir makes its owner's labels, and other mail the
    administrator's.

    What is known already is skipped, so a run that was interrupted can simply be started again.
    """
    mail, chosen = SortedMail(**named), whose(user, for_site)
    if not mail.is_named:
        raise click.UsageError("say what to learn: --spam PATH, --ham PATH, --index FILE or an account")
    site, problems = open_site(), []
    with ExitStack() as stack:
        if chosen is None:
            lots = _by_owner(site, mail, stack)
        else:
            lots = {site.mailboxes.name(chosen): bulk.interleave(mail.find(stack))}
        if not any(lots.values()):
            raise SpamdError("found no messages to learn")
        if mail.account:
            click.echo(f"These will be labels for {' and for '.join(map(show_owner, lots))}.")
            if not all("@" in owner for owner in lots if owner):
                click.echo("If that user's mail goes to an address, give it with --user.")
            confirm("Learn these?", yes)
        for owner, messages in lots.items():
            with progress_bar(len(messages), "Learning") as advance:
                trained = bulk.train(site, messages, owner, advance)
            _tell(trained, owner)
            problems += trained.problems

    from spamd.admin.status import readiness

    click.echo(readiness(site))
    click.get_current_context().exit(int(bool(problems)))


def _tell(trained: bulk.Trained, owner: str) -> None:
    warn_skipped(trained.problems)
    click.echo(
        f"Learned {trained.ham:,} ham and {trained.spam:,} spam; {trained.known:,} were known already."
    )
    if trained.replaced:
        click.echo(f"{trained.replaced:,} of them took the place of an earlier label.")
    click.echo(f"They are labels for {show_owner(owner)}.")


def _by_owner(site: Site, mail: SortedMail, stack: ExitStack) -> dict[str, list[Sorted]]:
    """Each owner's messages, in the order in which to learn them."""
    name, found = site.mailboxes.name, defaultdict(list)
    named = bulk.interleave(replace(mail, index=None, account=None).find(stack))
    parts = [(named, owners_of([message for _, message in named], name))]
    listed = bulk.interleave(SortedMail((), (), mail.index, None).find(stack))
    parts.append((listed, [SITE] * len(listed)))
    if mail.account:
        in_account = bulk.interleave(SortedMail((), (), None, mail.account).find(stack))
        parts.append((in_account, _owners_in_account(site, mail.account, in_account)))
    for messages, owners in parts:
        for owner, message in zip(owners, messages, strict=True):
            found[owner].append(message)
    return found


def _owners_in_account(site: Site, account: str, messages: list[Sorted]) -> list[str]:
    if account.lower().startswith(("imap://", "imaps://")):
        from spamd.sources.imap import imap_login

        login = imap_login(account).partition("*")[0]  # Dovecot's USER*MASTER
        owners = [site.mailboxes.name(login)] * len(messages)
    else:
        owners = owners_of([message for _, message in messages], site.mailboxes.name, Path(account))
    if not all(owners):
        messages[owners.index("")][1].read()  # if that is the trouble, as with encrypted mail, it says more
        raise SpamdError(
            f"cannot tell whose mail {account} is; say so with --user ADDRESS, "
            "or use --site to make the administrator's labels, which bind every user"
        )
    return owners
