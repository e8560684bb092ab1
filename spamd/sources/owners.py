"""Whose account stored mail is in, as far as its path and its delivery headers tell."""

import getpass
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from spamd import SpamdError
from spamd.mail.message import read_head
from spamd.sources.folders import is_maildir
from spamd.sources.stored import MAILDIR_FOLDERS, Readable, Stored

SAMPLE = 100  # messages of an account whose headers are read
HOMES = ("home", "Users")
_DOMAIN = re.compile(r"([a-z0-9-]+\.)+([a-z]{2,}|xn--[a-z0-9-]+)", re.IGNORECASE)
_ROOT = re.compile(r"/(vmail\d*|(var|spool|srv)/mail)$")
_RECEIVED = re.compile(r"(?im)^received:")
_DELIVERED_TO = re.compile(r"(?im)^(?:delivered-to|envelope-to):[ \t]*<?([^\s<>,]+@[^\s<>,]+)>?[ \t]*$")

Name = Callable[[str], str]  # the mailbox of an address or a login


def owners_of(messages: Sequence[Readable], name: Name, account: Path | None = None) -> list[str]:
    """Each message's mailbox, or "" where none can be told. They are in `account`, if that is given."""
    whole = account.resolve() if account else None

    @cache
    def account_of(folder: str) -> Path | None:
        if Path(folder).name not in MAILDIR_FOLDERS:
            return whole
        maildir = _top(Path(folder).parent.resolve())
        home = _home_of(maildir)  # what was named as one account may be a tree of several
        return maildir if not whole or (home and home.is_relative_to(whole)) else whole

    places = [account_of(one.path.rpartition("/")[0] if isinstance(one, Stored) else "") for one in messages]
    accounts = defaultdict(list)
    for place, message in zip(places, messages, strict=True):
        accounts[place].append(message)
    owners = {place: _owner(place, mail, name) if place else "" for place, mail in accounts.items()}
    return [owners[place] for place in places]


def owner_of_home(home: Path, login: str, messages: Sequence[Readable], name: Name) -> str:
    """Of one of a server's accounts, or "". Users can write their own mail, so it only adds the domain."""
    if "@" in login:
        return name(login)
    heads = _some_heads(messages)
    if (mailbox := _delivered_to(heads, name)).rpartition("@")[0] == login.lower():
        return mailbox
    return name(login) if _is_a_home(home) or _is_addressed(login, heads) else mailbox


def login_of(account: Path) -> str:
    """By its path alone; empty if that does not tell."""
    home = _home_of(_top(account.resolve()))
    return _named_by(home) if home else ""


def _owner(account: Path, messages: Sequence[Readable], name: Name) -> str:
    home = _home_of(_top(account))
    if "@" in (by_path := _named_by(home) if home else ""):
        return name(by_path)
    if mailbox := _delivered_to(heads := _some_heads(messages), name):
        return mailbox
    return name(by_path) if home and (_is_a_home(home) or _is_addressed(by_path, heads)) else ""


def _some_heads(messages: Sequence[Readable]) -> list[str]:
    heads = []
    for message in messages[:: len(messages) // SAMPLE + 1]:
        with suppress(SpamdError):
            heads.append(read_head(message.read())[1])
    return heads


def _is_addressed(login: str, heads: list[str]) -> bool:
    """In backup/Maildir, the folder's name is nobody's."""
    return any(map(re.compile(rf"(?im)^to:(.*[ <,])?{re.escape(login)}@").search, heads))


def _is_a_home(folder: Path) -> bool:
    return folder == Path.home().resolve() or folder.parent.name in HOMES or holds_accounts(folder.parent)


def holds_accounts(folder: Path) -> bool:
    return bool(_ROOT.search(folder.as_posix())) or is_domain(folder)


def _top(folder: Path) -> Path:
    """Of a Maildir's subfolder, that Maildir."""
    return _top(folder.parent) if folder != folder.parent and is_maildir(folder.parent) else folder


def _home_of(account: Path) -> Path | None:
    """The folder that bears the owner's name, as in bob/Maildir, bob/.thunderbird and example.com/bob."""
    for folder in (account, *account.parents):
        if folder.name == ".thunderbird":
            return folder.parent
        if folder.match("Library/Mail"):
            return folder.parent.parent
    above = account.parent
    if account.name.lower() in ("maildir", ".maildir") and is_maildir(account):
        return above
    if account.name.lower() == "mail":
        return above if "@" in above.name or _is_a_home(above) else None
    return account if is_maildir(account) and ("@" in account.name or holds_accounts(above)) else None


def _named_by(home: Path) -> str:
    if "@" not in home.name and is_domain(home.parent):
        return f"{home.name}@{home.parent.name}"
    if "@" not in home.name and home == Path.home().resolve():
        with suppress(KeyError, OSError):
            return getpass.getuser()
    return home.name


def is_domain(folder: Path) -> bool:
    """Not /home/john.doe."""
    return bool(_DOMAIN.fullmatch(folder.name)) and folder.parent.name not in HOMES


def _delivered_to(heads: list[str], name: Name) -> str:
    """The mailbox that got most of them. Below the first Received, such a header may be the sender's."""
    addresses = (_DELIVERED_TO.search(_RECEIVED.split(head, maxsplit=1)[0]) for head in heads)
    found = Counter(name(address[1]) for address in addresses if address)
    return next((mailbox for mailbox, count in found.items() if 3 * count > 2 * found.total()), "")
