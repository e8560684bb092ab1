"""The options that name sorted mail, for the commands that learn from it or measure on it."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spamd import SpamdError
from spamd.cli.accounts import find_accounts, show_accounts, to_learn
from spamd.cli.context import tracked, warn
from spamd.learning.bulk import Sorted
from spamd.site import Site
from spamd.sources.files import find_messages, read_index
from spamd.sources.folders import is_maildir

if TYPE_CHECKING:
    from spamd.evaluation.samples import Sample

_LABELS = ("--spam", "--ham")


class LikeSaLearn(click.Command):
    """Lets `--spam` and `--ham` apply to every path after them, or with none to standard input."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = (one for one in self.params if isinstance(one, click.Option) and not one.is_flag)
        take_a_value = {name for option in options for name in option.opts} - set(_LABELS)
        spelt_out, label, waiting = [], "", False
        args = [
            part for word in args for part in (word.split("=", 1) if word.startswith(_LABELS) else [word])
        ]
        for before, word in zip(["", *args], args, strict=False):
            if word in _LABELS:
                if waiting:
                    raise click.UsageError(f"{label} needs a path", ctx)
                label, waiting = word, True
            elif label and before not in take_a_value and (word == "-" or not word.startswith("-")):
                spelt_out += [label, word]
                waiting = False
            else:
                spelt_out.append(word)
        return super().parse_args(ctx, [*spelt_out, label, "-"] if waiting else spelt_out)


def sorted_mail_options(command: Any) -> Any:
    """For a command of the class LikeSaLearn. They are the fields of SortedMail."""
    for option in (
        click.argument("accounts", metavar="[ACCOUNT]...", nargs=-1),
        click.option("--own-folders", is_flag=True, help="Also take the folders that users made, as ham."),
        click.option(
            "--accounts",
            "logins",
            metavar="FILE",
            help="The logins, one a line, that an IMAP master user is to read. - is standard input.",
        ),
        click.option(
            "--index", type=click.Path(path_type=Path), help="A file of `spam PATH` and `ham PATH` lines."
        ),
        click.option("--ham", metavar="PATH...", multiple=True, help="The same, of good mail."),
        click.option(
            "--spam", metavar="PATH...", multiple=True, help="Files, folders, mboxes or Maildirs of spam."
        ),
    ):
        command = option(command)
    return command


@dataclass(frozen=True)
class SortedMail:
    spam: tuple[str, ...]
    ham: tuple[str, ...]
    index: Path | None
    accounts: tuple[str, ...]
    logins: str | None
    own_folders: bool
    one_each: bool = False  # each line of the index must name one message

    @property
    def is_named(self) -> bool:
        return bool(self.spam or self.ham or self.index or self.accounts)

    def find(self, stack: ExitStack, any_text: bool = False) -> list[Sequence[Sorted]]:
        """The messages in groups, readable while the stack is open. Prints what it takes of accounts.

        With `any_text`, an index may name messages that have no headers, as some corpora hold a few.
        """
        groups = [*self.loose(), self.listed(any_text)]
        if self.accounts or self.logins:
            found = find_accounts(self.accounts, self.logins, self.own_folders, stack)
            show_accounts(found)
            groups += [group for folders in found.folders.values() for group in to_learn(folders)]
        return groups

    def loose(self) -> list[Sequence[Sorted]]:
        return [_labelled(True, self.spam), _labelled(False, self.ham)]

    def listed(self, any_text: bool = False) -> Sequence[Sorted]:
        return read_index(self.index, warn, self.one_each, any_text) if self.index else []

    def samples(self, site: Site) -> list["Sample"]:
        """In the order of arrival. Where no mail is named, the stored labels."""
        from spamd.evaluation.samples import by_date, stored_samples

        if self.index and (self.spam or self.ham or self.accounts):
            raise click.UsageError("an index has its own order, so it cannot be mixed with other mail")
        if self.is_named:
            found = self._read(site)
            return found if self.index else by_date(found)
        if site.exists and (found := stored_samples(site)):
            return found
        raise SpamdError(f"no labels are stored yet in {site.settings.state_dir}; name some mail")

    def _read(self, site: Site) -> list["Sample"]:
        from spamd.evaluation.samples import read_sample

        found, problems = [], []
        with ExitStack() as stack:
            with redirect_stdout(sys.stderr):  # an account's folders are not part of the result
                messages = [one for group in self.find(stack, any_text=True) for one in group]
            for spam, source in tracked(messages, len(messages), "Reading"):
                try:
                    found.append(read_sample(source.read(), spam, source.name, site))
                except SpamdError as error:
                    if self.index:  # whose lines the scores must match
                        raise
                    problems.append(str(error))
        warn_skipped(problems)
        if not found:
            raise SpamdError("found no messages")
        return found


def warn_skipped(problems: Sequence[str]) -> None:
    for problem, count in Counter(problems).items():
        warn(f"skipped: {problem}" if count == 1 else f"skipped {count:,} messages: {problem}")


def _labelled(is_spam: bool, paths: Sequence[str]) -> Sequence[Sorted]:
    messages = []
    for path in paths:
        if is_spam and is_maildir(Path(path) / ".Junk"):
            raise SpamdError(f"{path} is a whole account, whose Inbox is hardly spam; name it before --spam")
        if not (found := find_messages(path, warn, is_spam)):
            warn(f"found no messages in {path}")
        messages += [(is_spam, stored) for stored in found]
    return messages
