"""The accounts that a command names: single ones, a mail root's, or those of an IMAP master user."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spamd import SpamdError
from spamd.admin.findings import some
from spamd.cli.context import print_table, tracked, warn
from spamd.files import read_lines
from spamd.learning.bulk import Sorted
from spamd.site import Site
from spamd.sources.owners import Name, login_of, owner_of_home, owners_of
from spamd.sources.roles import collects_spam
from spamd.sources.stored import STDIN, Readable

if TYPE_CHECKING:
    from spamd.sources.accounts import Account, Folder

_MOST_FOLDERS_NAMED = 12
_MEANINGS = {True: "spam", False: "ham", None: "(left out)"}
_WHOSE = "say so with --user ADDRESS, or use --site to make the administrator's labels, which bind every user"


@dataclass
class Found:
    folders: dict[str, list["Folder"]] = field(default_factory=lambda: defaultdict(list))  # by mailbox
    unread: dict[str, str] = field(default_factory=dict)  # the logins of a server's accounts, and why
    accounts: list[tuple["Account", str]] = field(default_factory=list)  # a server's, each with its mailbox

    def add(self, account: "Account", mailbox: str, leaving: str) -> None:
        if account.problem or not mailbox:
            self.unread[account.login] = account.problem or f"cannot tell whose mail it is; {_WHOSE}"
        elif leaving:
            warn(f"left out {account.login}: {leaving}")
        elif collects_spam(account.login):
            warn(f"left out {account.login}, whose name says that it collects spam")
            self.folders[mailbox] += [folder._replace(spam=None) for folder in account.folders]
        else:
            self.folders[mailbox] += account.folders


def find_accounts(
    places: Sequence[str],
    logins: str | None,
    own_folders: bool,
    stack: ExitStack,
    site: Site | None = None,
    *,
    to_own: bool = False,
) -> Found:
    """Their mail is readable while the stack is open. Unless `to_own`, it does not matter whose it is."""
    found, name = Found(), site.mailboxes.name if site and to_own else None
    if logins and not (len(places) == 1 and _is_imap(places[0])):
        raise click.UsageError("--accounts goes with one imaps://MASTER@HOST")
    for place in places:
        if _is_imap(place):
            _over_imap(found, place, logins, own_folders, stack, name or str)
        else:
            _on_disk(found, Path(place), own_folders, name, is_one_of_many=len(places) > 1)
    for (account, mailbox), leaving in zip(found.accounts, _leavers(found, site), strict=True):
        found.add(account, mailbox, leaving)
    if found.unread and not found.folders:
        login, why = next(iter(found.unread.items()))
        raise SpamdError(f"no account can be read, such as {login}: {why}")
    for login, why in found.unread.items():
        warn(f"skipped the account {login}: {why}")
    return found


def _leavers(found: Found, site: Site | None) -> list[str]:
    if not (site and found.accounts):
        return [""] * len(found.accounts)
    from spamd.admin.leavers import has_left

    return has_left(site, [account.login for account, _ in found.accounts])


def to_learn(folders: Sequence["Folder"]) -> list[Sequence[Sorted]]:
    return [[(one.spam, message) for message in one.messages] for one in folders if one.spam is not None]


def show_accounts(found: Found, new: Mapping[str, int] | None = None) -> None:
    """One account by its folders, and several by their totals. `new` counts what is not known yet."""
    everyones = [folder for folders in found.folders.values() for folder in folders]
    if not found.accounts and len(found.folders) < 2:
        _show_folders(everyones)
        return
    table = []
    for mailbox, folders in [*found.folders.items(), ("Total", everyones)]:
        counts = [
            sum(len(one.messages) for one in folders if one.spam is spam) for spam in (False, True, None)
        ]
        counts += [new.get(mailbox, sum(new.values()))] if new else []
        table.append((mailbox, *(f"{count:,}" for count in counts)))
    print_table(("Mailbox", "Ham", "Spam", "Left out", "To read")[: len(table[0])], table)
    click.echo()
    _show_folder_names(everyones)


def _show_folders(folders: Sequence["Folder"]) -> None:
    rows = ((one.name, len(one.messages), _MEANINGS[one.spam]) for one in folders)
    print_table(("Folder", "Messages", "Learn as"), rows)


def _show_folder_names(folders: Sequence["Folder"]) -> None:
    """The fullest, of each use."""
    sizes: Counter[tuple[bool | None, str]] = Counter()
    for folder in folders:
        sizes[folder.spam, folder.name] += len(folder.messages)
    rows_by_use = []
    for use, meaning in _MEANINGS.items():
        names = [name for (spam, name), size in sizes.most_common() if spam is use and size]
        rows_by_use += [(meaning, some(names, _MOST_FOLDERS_NAMED))] if names else []
    print_table(("Learn as", "Folders"), rows_by_use, width=400)


def _is_imap(place: str) -> bool:
    return place.lower().startswith(("imap://", "imaps://"))


def _over_imap(
    found: Found, url: str, logins: str | None, own_folders: bool, stack: ExitStack, name: Name
) -> None:
    from spamd.sources import imap
    from spamd.sources.imap_server import Server, imap_login

    login, listed = imap_login(url), _read_logins(logins) if logins else []
    question = f"Password for {login}"
    password = os.environ.get("IMAP_PASSWORD") or click.prompt(question, hide_input=True, err=True)
    if not listed:
        folders = stack.enter_context(imap.imap_folders(url, password, warn, own_folders))
        found.folders[name(login.partition("*")[0])] += folders  # Dovecot's USER*MASTER
        return
    server = stack.enter_context(closing(Server(url, password)))
    for account in imap.imap_accounts(server, tracked(listed, len(listed), "Listing"), warn, own_folders):
        found.accounts.append((account, name(account.login)))


def _read_logins(path: str) -> list[str]:
    logins: dict[str, str] = {}
    for number, line in read_lines(Path("/dev/stdin" if path == STDIN else path)):
        # Not repeated in the error, since a passwd file's lines hold passwords.
        if len(line.split()) > 1 or ":" in line or "," in line or not line.isprintable():
            raise SpamdError(f"--accounts, line {number}: expected one login and nothing else")
        logins.setdefault(line.lower(), line)
    if not logins:
        raise SpamdError("--accounts lists no logins")
    return [*logins.values()]


def _on_disk(found: Found, place: Path, own_folders: bool, name: Name | None, is_one_of_many: bool) -> None:
    from spamd.sources import accounts, roots

    homes = roots.find_homes(place)
    for home in tracked(homes, len(homes), "Listing") if homes else ():
        account = roots.read_home(home, lambda text: warn(f"{home.login}: {text}"), own_folders)  # noqa: B023
        messages = _messages(account.folders)
        owner = owner_of_home(home.path, home.login, messages, name) if name else home.login
        found.accounts.append((account, owner))
    if homes:
        return
    try:
        folders = accounts.local_folders(place, warn, own_folders)
        owners = _owners(place, folders, name) if name else [str(place)] * len(folders)
    except (SpamdError, OSError) as error:
        if not is_one_of_many:
            raise
        found.accounts.append((accounts.Account(str(place), problem=str(error)), ""))
        return
    if is_one_of_many and len(set(owners)) == 1 and (login := login_of(place)):  # as by /var/vmail/*/*
        found.accounts.append((accounts.Account(login, folders), owners[0]))
        return
    for owner, folder in zip(owners, folders, strict=True):
        found.folders[owner].append(folder)


def _owners(place: Path, folders: Sequence["Folder"], name: Name) -> list[str]:
    """Of each folder. One that teaches nothing is shown with the first that does."""
    messages = _messages(folders)
    owners = dict(zip(map(id, messages), owners_of(messages, name, place), strict=True))
    for message in messages:
        if not owners[id(message)]:
            message.read()  # if that is the trouble, as with encrypted mail, it says more
            _show_folders(folders)
            raise SpamdError(f"cannot tell whose mail {place} is; {_WHOSE}")
    first = next(iter(owners.values()), str(place))
    return [owners.get(id(one.messages[0]), first) if one.messages else first for one in folders]


def _messages(folders: Sequence["Folder"]) -> list[Readable]:
    return [message for folder in folders if folder.spam is not None for message in folder.messages]
