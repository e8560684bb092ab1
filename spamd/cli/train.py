"""Learning in bulk."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spamd import SpamdError
from spamd.cli.context import confirm, open_node, print_table, progress_bar, user_option, warn, yes_option

if TYPE_CHECKING:
    from spamd.filtering.training import Lesson

_LABELS = ("--spam", "--ham")
_TAKE_A_VALUE = ("--user", "-u", "--index", "--config")


class _LikeSaLearn(click.Command):
    """Lets `--spam` and `--ham` apply to every path after them, or with none to standard input."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt_out, label, waiting = [], "", False
        for before, word in zip(["", *args], args, strict=False):
            if word in _LABELS:
                if waiting:
                    raise click.UsageError(f"{label} needs a path", ctx)
                label, waiting = word, True
            elif label and before not in _TAKE_A_VALUE and (word == "-" or not word.startswith("-")):
                spelt_out += [label, word]
                waiting = False
            else:
                spelt_out.append(word)
        return super().parse_args(ctx, [*spelt_out, label, "-"] if waiting else spelt_out)


@click.command(cls=_LikeSaLearn)
@user_option
@click.option("--spam", metavar="PATH...", multiple=True, help="Files, folders, mboxes or Maildirs of spam.")
@click.option("--ham", metavar="PATH...", multiple=True, help="The same, of good mail.")
@click.option("--index", type=click.Path(path_type=Path), help="A file of `spam PATH` and `ham PATH` lines.")
@click.option(
    "--mbox", is_flag=True, expose_value=False, help="Accepted for sa-learn's sake; mboxes are recognised."
)
@yes_option
@click.argument("account", required=False)
def train(
    user: str, spam: tuple[str, ...], ham: tuple[str, ...], index: Path | None, yes: bool, account: str | None
) -> None:
    """Learn from mail that is already sorted.

    ACCOUNT is a whole Maildir tree, or imaps://USER@HOST with the password in IMAP_PASSWORD or typed when
    asked. Its Junk is learned as spam, and its Inbox, Sent and Archive as ham.

    What is known already is skipped, so a run that was interrupted can simply be started again.
    """
    from spamd.filtering import training
    from spamd.mail import sources

    if not (spam or ham or index or account):
        raise click.UsageError("say what to learn: --spam PATH, --ham PATH, --index FILE or an account")
    node = open_node()
    with ExitStack() as stack:
        groups = [_labelled(is_spam, paths) for is_spam, paths in ((True, spam), (False, ham))]
        groups += [sources.read_index(index)] if index else []
        groups += _account(account, yes, stack) if account else []
        if not (lessons := training.interleave(groups)):
            raise SpamdError("found no messages to learn")
        with progress_bar(len(lessons), "Learning") as advance:
            trained = training.train(node, lessons, node.mailboxes.name(user), advance)

    from spamd.filtering.status import readiness

    for problem in trained.problems:
        warn(f"skipped: {problem}")
    click.echo(
        f"Learned {trained.ham:,} ham and {trained.spam:,} spam; {trained.known:,} were known already."
    )
    click.echo(readiness(node))
    click.get_current_context().exit(int(bool(trained.problems)))


def _labelled(is_spam: bool, paths: Sequence[str]) -> Sequence["Lesson"]:
    from spamd.mail import sources

    lessons = []
    for path in paths:
        if not (found := sources.find(path)):
            warn(f"found no messages in {path}")
        lessons += [(is_spam, stored) for stored in found]
    return lessons


def _account(account: str, yes: bool, stack: ExitStack) -> list[Sequence["Lesson"]]:
    from spamd.mail import accounts

    if account.lower().startswith(("imap://", "imaps://")):
        question = f"Password for {accounts.imap_login(account)}"
        password = os.environ.get("IMAP_PASSWORD") or click.prompt(question, hide_input=True, err=True)
        folders = stack.enter_context(accounts.imap_folders(account, password))
    else:
        folders = accounts.maildir_folders(Path(account))
    meanings = {True: "spam", False: "ham", None: "(left out)"}
    print_table(
        ("Folder", "Messages", "Learn as"),
        ((one.name, len(one.messages), meanings[one.spam]) for one in folders),
    )
    confirm("Learn these?", yes)
    return [[(one.spam, message) for message in one.messages] for one in folders if one.spam is not None]
