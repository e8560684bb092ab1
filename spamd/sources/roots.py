"""The accounts under a mail server's root, such as /var/vmail, /home or /var/mail.

It looks only where servers put mail. What a user keeps elsewhere in a home must not pass for an account.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spamd import SpamdError
from spamd.sources.accounts import Account, Folder, local_folders, spool_folders
from spamd.sources.files import Warn
from spamd.sources.folders import FOREIGN_LINK, entries_of, is_foreign_link, is_maildir
from spamd.sources.owners import HOMES, holds_accounts, is_domain
from spamd.sources.roles import LABELS, Role, role_of_name
from spamd.sources.stored import cannot_read

_DEEPEST = 7
_ON_THE_WAY = re.compile(r"vmail\d*|vhosts|virtual|domains|users|home|mail")
_STAMP = re.compile(r"-\d{4}(\.\d\d){5}$")  # iRedMail's, after the name
_DBOX = ("mdbox", "sdbox", "dbox")


class Home(NamedTuple):
    path: Path  # it bears the owner's name
    login: str
    store: Path | None  # where its mail is; None if there is no telling


def find_homes(root: Path) -> list[Home]:
    """None at all if `root` is one account, or a folder of one."""
    try:
        if not (root := root.resolve()).is_dir():
            return []
        store = _store_in(root)
        if store and not (_may_be_an_account(store, root) and holds_accounts(root)):
            return []
        homes = list(_below(root, root.name if is_domain(root) else "", _DEEPEST))
    except OSError as error:
        raise SpamdError(cannot_read(str(root), error)) from None
    are_folders = not holds_accounts(root) and Role.UNKNOWN not in {role_of_name(one.login) for one in homes}
    if are_folders or all(home.path == store for home in homes):
        return []
    once: dict[Path, Home] = {}
    for home in sorted(homes, key=lambda home: _is_linked(home.store or home.path)):  # as an alias may be
        once.setdefault((home.store or home.path).resolve(), home)
    return sorted(once.values(), key=lambda home: home.path)


def read_home(home: Home, warn: Warn, own_folders: bool) -> Account:
    store = home.store or home.path
    try:
        if any(map(is_foreign_link, (store, *store.parents))):
            raise SpamdError(f"{store} {FOREIGN_LINK}")
        folders = spool_folders(store, warn) if store.is_file() else local_folders(store, warn, own_folders)
        _try_some(folders)
    except OSError as error:
        return Account(home.login, problem=cannot_read(error.filename or str(store), error))
    except SpamdError as error:
        return Account(home.login, problem=str(error))
    return Account(home.login, folders)


def _try_some(folders: list[Folder]) -> None:
    """Encrypted mail, or mail that we may not read, is one fault of the account and not one a message."""
    messages = [one for folder in folders if folder.spam is not None for one in folder.messages]
    faults = []
    for message in messages[:: len(messages) // 20 + 1]:
        try:
            message.read()
            return
        except SpamdError as error:
            faults.append(error)
    if faults:
        raise faults[-1]


def _below(folder: Path, domain: str, depth: int) -> Iterator[Home]:
    for entry in entries_of(str(folder)):
        path, name = Path(entry), _STAMP.sub("", entry.name)
        login = f"{name}@{domain}" if domain and "@" not in name else name
        try:
            if path.is_dir() and name != "lost+found":
                yield from _at(path, login, domain, depth)
            elif path.is_file() and (domain or "@" in name or holds_accounts(folder)) and _is_mbox(path):
                yield Home(path, login, path)
        except (OSError, SpamdError):
            yield Home(path, login, None)  # reading it says why


def _at(path: Path, login: str, domain: str, depth: int) -> list[Home]:
    store, inner = _store_in(path), []
    may_hold_more = store is None or (_may_be_an_account(store, path) and not domain)
    if depth and may_hold_more and _leads_to_accounts(path):
        inner = list(_below(path, path.name if is_domain(path) else domain, depth - 1))
    return inner if store is None or any(home.path != store for home in inner) else [Home(path, login, store)]


def _leads_to_accounts(folder: Path) -> bool:
    is_hashed = len(folder.name) <= 2 and folder.parent.name not in HOMES
    is_on_the_way = _ON_THE_WAY.fullmatch(folder.name) and folder.parent.parent.name not in HOMES
    return bool(is_hashed or is_on_the_way or is_domain(folder) or holds_accounts(folder))


def _may_be_an_account(store: Path, folder: Path) -> bool:
    """example.com/mail is mail@example.com, and john.doe/mail is John's."""
    return store == folder / "mail"


def _store_in(home: Path) -> Path | None:
    """A dbox comes first, since the Maildir that it was made from may still lie beside it."""
    for store in (home / name for name in _DBOX):
        if _is_dbox(store):
            return store
    for store in (home / name for name in ("Maildir", "", ".maildir", "maildir", "mail", "Mail")):
        if is_maildir(store) or _is_dbox(store) or _has_folders(store, is_for_mail=store != home):
            return store
    return None


def _is_dbox(folder: Path) -> bool:
    return any((folder / sign).exists() for sign in ("mailboxes/INBOX", "storage/dovecot.map.index.log"))


def _has_folders(folder: Path, is_for_mail: bool) -> bool:
    """Of mboxes, or of Maildirs with none at the top. A spool may hold the Inbox, and a domain a spam@."""
    if not folder.is_dir() or any(folder.glob("*.msf")):  # Thunderbird's is no server's
        return False
    if any(is_maildir(folder / name) for name in ("INBOX", "Inbox", ".INBOX")):
        return True
    if holds_accounts(folder) and not is_domain(folder):
        return False
    files = (path for path in folder.iterdir() if is_for_mail or path.name.lower() == "inbox")
    return any(role_of_name(path.name) in LABELS and path.is_file() for path in files)


def _is_mbox(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(5) == b"From "


def _is_linked(path: Path) -> bool:
    return path != path.resolve()
