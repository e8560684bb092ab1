"""Learning in bulk."""

import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from spamd import SpamdError
from spamd.cli.accounts import Found, find_accounts, show_accounts, to_learn
from spamd.cli.context import (
    confirm,
    open_site,
    progress_bar,
    show_owner,
    warn,
    whose,
    whose_options,
    yes_option,
)
from spamd.cli.sorted_mail import LikeSaLearn, SortedMail, sorted_mail_options, warn_skipped
from spamd.learning import bulk
from spamd.learning.bulk import Sorted
from spamd.records import SITE
from spamd.site import Site
from spamd.sources.owners import owners_of
from spamd.sources.stored import STDIN

MOST_NAMED = 5  # mailboxes in one sentence

Job = tuple[list[str], int, Callable[[Callable[[int], None]], bulk.Trained]]  # whose, how many, and the work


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

    ACCOUNT may also be a server's mail root, such as /var/vmail, /home or /var/mail, or
    imaps://MASTER@HOST with --accounts. Then every account is learned.

    Without --user or --site, an account or a Maildir makes its owner's labels, and other mail the
    administrator's.

    What is known already is skipped, so a run can simply be repeated, for new mail or after an interruption.
    A file or account that cannot be read is named and skipped, and the exit status is then 1.

    The owner is the IMAP login, an address in the path, the mailbox in most Delivered-To headers, or the user
    whose home the mail is in. A mail root may hold DOMAIN/USER, USER@DOMAIN, home/USER, iRedMail's hashed
    folders, or a spool of mboxes. A master user logs in by SASL PLAIN, or else as USER*MASTER.

    A Maildir after --spam or --ham stands for its own mail, without its subfolders. Any other folder stands
    for all that is in it, but --ham leaves out Junk and Trash, and --spam takes only an account's Junk. Mail
    that a program has marked as junk is not learned as ham. An index may name mboxes and folders too.

    These formats are also read by check, explain, mark, forget and evaluate:

    \b
      Messages     Up to 128 MiB. Text with no mail headers is not learned.
      Compressed   gzip, bzip2, xz, zstd and lz4. An mbox may unpack to 1 GiB.
      Thunderbird  Its own junk flag is not read, so move junk to Junk first.
      Takeout      Its mbox is sorted by Google's X-Gmail-Labels.
      Apple Mail   A .partial.emlx lacks its attachments, and is not learned.
      IMAP         It is only read, without shared and public folders.
                   imap:// needs STARTTLS, except on loopback.

    Dovecot's dbox and encrypted mail, Outlook's .pst, .ost and .msg, and zip and tar archives are refused.
    """
    mail, chosen = SortedMail(**named), whose(user, for_site)
    if not mail.is_named:
        raise click.UsageError("say what to learn: --spam PATH, --ham PATH, --index FILE or an account")
    site, jobs, problems = open_site(), list[Job](), list[str]()
    owner = chosen and site.mailboxes.name(chosen)
    with ExitStack() as stack:
        for mailbox, messages in _by_owner(site, mail, owner).items():
            jobs.append(([mailbox], len(messages), partial(bulk.train, site, messages, mailbox)))
        if mail.accounts or mail.logins:
            found = find_accounts(
                mail.accounts, mail.logins, mail.own_folders, stack, site, to_own=owner is None
            )
            if owner and len({account.login for account, _ in found.accounts}) > 1:
                raise SpamdError(
                    f"these are several people's accounts, and --user would give them all to {owner}"
                )
            jobs += _plan(site, found, owner)
            problems += found.unread
        if not jobs:
            raise SpamdError("found no messages to learn")
        if mail.accounts and any(count for _, count, _ in jobs):
            _ask(site, [mailbox for owners, _, _ in jobs for mailbox in owners], yes, mail.logins == STDIN)
        for owners, count, work in jobs:
            with progress_bar(count, "Learning") as advance:
                trained = work(advance)
            _tell(trained, owners)
            problems += trained.problems
        if mail.accounts and found.unread:
            warn(f"these accounts were not read: {', '.join(found.unread)}")

    from spamd.admin.status import readiness
    from spamd.learning.coverage import gaps

    click.echo(readiness(site))
    for gap in gaps(site):
        warn(gap)
    click.get_current_context().exit(int(bool(problems)))


def _by_owner(site: Site, mail: SortedMail, owner: str | None) -> dict[str, list[Sorted]]:
    """What is named outside of accounts, in the order in which to learn it."""
    if owner is not None:
        messages = bulk.interleave([*mail.loose(), mail.listed()])
        return {owner: messages} if messages else {}
    loose, listed, found = bulk.interleave(mail.loose()), mail.listed(), defaultdict(list)
    owners = owners_of([message for _, message in loose], site.mailboxes.name) + [SITE] * len(listed)
    for mailbox, message in zip(owners, [*loose, *listed], strict=True):
        found[mailbox].append(message)
    return found


def _plan(site: Site, found: Found, owner: str | None) -> list[Job]:
    from spamd.learning.accounts import Plan

    plan, new = Plan(site), {}
    for account, folders in found.folders.items():
        new[account] = plan.add(account if owner is None else owner, to_learn(folders))
    show_accounts(found, new)
    return [(plan.mailboxes, sum(new.values()), plan.carry_out)] if plan.mailboxes else []


def _ask(site: Site, owners: list[str], yes: bool, is_input_used: bool) -> None:
    click.echo(f"These will be labels for {_listed(owners)}.")
    if bare := [one for one in owners if one and "@" not in one]:
        advice = "give it with --user" if len(owners) == 1 else "set users.default_domain first"
        click.echo(f"If the mail for {_listed(bare)} goes to an address, {advice}.")
    foreign = [one for one in owners if "@" in one and not site.mailboxes.is_local(one)]
    if foreign and site.settings.users.all_domains:
        click.echo(f"users.domains does not cover {_listed(foreign)}.")
    if is_input_used and not yes:
        with suppress(OSError):
            sys.stdin = Path("/dev/tty").open()  # noqa: SIM115
    confirm("Learn these?", yes)


def _tell(trained: bulk.Trained, owners: list[str]) -> None:
    warn_skipped(trained.problems)
    click.echo(
        f"Learned {trained.ham:,} ham and {trained.spam:,} spam; {trained.known:,} were known already."
    )
    if trained.replaced:
        click.echo(f"{trained.replaced:,} of them took the place of an earlier label.")
    click.echo(f"They are labels for {_listed(owners)}.")


def _listed(owners: list[str]) -> str:
    names = [*map(show_owner, dict.fromkeys(owners))]
    if len(names) > MOST_NAMED:
        return f"{len(names):,} mailboxes, from {names[0]} to {names[-1]}"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
