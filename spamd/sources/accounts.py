"""A whole mail account on disk, and what each of its folders can teach."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from imapclient import imap_utf7

from spamd import SpamdError
from spamd.sources.files import Warn, find_all, leave_out
from spamd.sources.folders import entries_of, in_folder, is_maildir, is_thunderbirds, mailbox_name
from spamd.sources.roles import HAM, LABELS, Role, left_out, role_of_folder, role_of_name
from spamd.sources.stored import Readable, Stored, cannot_read

_NESTING = (".sbd", ".mbox")  # Thunderbird's and Apple Mail's folders of subfolders
_BY_GMAIL_LABEL = dict.fromkeys(HAM, "Inbox, Sent and Archived") | {Role.JUNK: "Spam", Role.TRASH: "Trash"}

Mailbox = tuple[list[str], list[Stored]]  # the names on the way to it, and its messages


class Folder(NamedTuple):
    name: str
    spam: bool | None  # None: it could hold either, as Trash does, and is left out
    messages: Sequence[Readable]


class Account(NamedTuple):
    """One of a server's."""

    login: str
    folders: Sequence[Folder] = ()
    problem: str = ""  # why it cannot be read


def local_folders(root: Path, warn: Warn, own_folders: bool = False) -> list[Folder]:
    """Of a Maildir tree, a tree of mboxes, Thunderbird's or Apple Mail's folders, or Google Takeout."""
    if not is_maildir(root) and is_maildir(root / "Maildir"):
        root /= "Maildir"
    folders = []
    if root.is_dir():
        for names, found in _mailboxes(root.resolve(), _names_of_root(root.resolve()), warn, is_root=True):
            folders += _sorted(names, found, warn, own_folders)
    elif (found := find_all(str(root))) and found[0].problem:
        raise SpamdError(found[0].problem)
    elif _has_labels(found) or is_thunderbirds(root):
        folders = _sorted([mailbox_name(root.name)], found, warn)
    if not (is_maildir(root) or any(folder.spam is not None for folder in folders)):
        raise SpamdError(
            f"{root} is not a Maildir, and has no Inbox or Junk. Say what it is with --spam or --ham."
        )
    return folders


def spool_folders(spool: Path, warn: Warn) -> list[Folder]:
    """Of an mbox that mail is delivered to. It is the Inbox, whatever a sender's headers say."""
    found = [one._replace(role=Role.UNKNOWN) if one.role in HAM else one for one in find_all(str(spool))]
    return [Folder("Inbox", False, leave_out(found, False, "Inbox", warn))]


def decode_name(name: str) -> str:
    """Dovecot writes names in IMAP's own encoding, unless it is told otherwise."""
    with suppress(UnicodeError):
        return imap_utf7.decode(name.encode("ascii"))
    return name


def _names_of_root(root: Path) -> list[str]:
    """A Maildir is the Inbox, unless it is itself a folder of a larger tree."""
    if not is_maildir(root):
        return _inside([], root) if root.suffix in _NESTING else []
    names = _maildir_names(root.name) or ["Inbox"]
    is_subfolder = is_maildir(root.parent) or is_thunderbirds(root)
    return names if is_subfolder or role_of_folder(names) in (Role.JUNK, Role.TRASH) else ["Inbox"]


def _mailboxes(path: Path, names: list[str], warn: Warn, is_root: bool = False) -> Iterator[Mailbox]:
    if is_maildir(path):
        yield names, list(in_folder(str(path)))
        yield from _subfolders(path, [] if is_root else names, warn)
        return
    if is_root and is_maildir(path / ".INBOX"):
        yield from _subfolders(path, [], warn)
        return
    children = [Path(entry) for entry in entries_of(str(path)) if not entry.is_symlink()]
    if path.suffix == ".mbox":  # Apple Mail's bundle, which holds its subfolders too
        own = [child for child in children if child.suffix != ".mbox"]
        yield names, [stored for child in own for stored in find_all(str(child))]
        children = [child for child in children if child.suffix == ".mbox"]
    for child in children:
        if child.is_dir():
            with _skipping(child, warn):
                yield from _mailboxes(child, _inside(names, child), warn)
        elif child.suffix != ".eml" and child.is_file() and child.stat().st_size:
            found, inner = find_all(str(child)), [*names, decode_name(mailbox_name(child.name))]
            if is_thunderbirds(child) or found[0].end or role_of_name(inner[-1]) in LABELS:
                yield inner, found


def _subfolders(maildir: Path, names: list[str], warn: Warn) -> Iterator[Mailbox]:
    """Both layouts: `.Archive.2024` beside `cur`, and `Archive/2024`."""
    for child in sorted(maildir.iterdir()):
        if child.name not in ("cur", "new", "tmp") and child.is_dir() and not child.is_symlink():
            inner = names + _maildir_names(child.name)
            with _skipping(child, warn):
                if is_maildir(child):
                    yield inner, list(in_folder(str(child)))
                yield from _subfolders(child, inner, warn)


@contextmanager
def _skipping(folder: Path, warn: Warn) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        warn(f"skipped: {cannot_read(str(folder), error)}")


def _maildir_names(file_name: str) -> list[str]:
    return [name for name in re.split(r"[./]", decode_name(file_name)) if name]


def _inside(names: list[str], folder: Path) -> list[str]:
    """The directories of a profile or an account are no part of a mailbox's name."""
    name = decode_name(mailbox_name(folder.name))
    is_mailbox = folder.suffix in _NESTING or role_of_name(name) is not Role.UNKNOWN
    return [*names, name] if is_mailbox or is_maildir(folder) else names


def _has_labels(found: list[Stored]) -> bool:
    """Only Takeout's labels give these roles to the messages of an mbox."""
    return any(stored.end and stored.role in (*LABELS, Role.FOREIGN) for stored in found)


def _sorted(names: list[str], found: list[Stored], warn: Warn, own_folders: bool = False) -> list[Folder]:
    name, role = "/".join(names), role_of_folder(names, own_folders=own_folders)
    if role in (Role.JUNK, Role.TRASH) or not _has_labels(found):
        if (spam := LABELS.get(role)) is not None:
            found = [stored._replace(role=role) for stored in leave_out(found, spam, name, warn)]
        return [Folder(name, spam, found)]
    if foreign := sum(stored.role is Role.FOREIGN for stored in found):
        warn(left_out(name, foreign, Role.FOREIGN))
    groups: dict[str, list[Stored]] = {}
    for stored in leave_out(found, None, name, warn):
        groups.setdefault(_BY_GMAIL_LABEL.get(stored.role, "Other labels"), []).append(stored)
    return [Folder(label, LABELS.get(group[0].role), group) for label, group in sorted(groups.items())]
