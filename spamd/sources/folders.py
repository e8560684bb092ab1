"""The messages under a folder: loose files, mboxes, Maildirs, and Thunderbird's and Apple Mail's trees."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from spamd import SpamdError
from spamd.sources import formats, mbox
from spamd.sources.contents import in_file
from spamd.sources.roles import HAM, Role, role_of_name
from spamd.sources.stored import MAILDIR_FOLDERS, Stored

FOREIGN_LINK = "is a user's link to what is somebody else's"

_BOOKKEEPING = re.compile(
    r"\.|(dovecot|courier)(?!.*\.(eml|mbox)$)"
    r"|(maildir(folder|size)|subscriptions|Thumbs\.db|desktop\.ini"
    r"|(msgFilterRules|popstate)\.dat|(filter|junk)log\.html|nstmp(-\d+)?"  # Thunderbird's
    r"|Info\.plist|table_of_contents|MailData)$"  # Apple Mail's
)
_BOOKKEEPING_SUFFIXES = (".msf", ".mozmsgs", ".emlxpart")
_MAILBOX_SUFFIX = re.compile(r"(-\d)?(\.(sbd|mbox|mbx|gz|bz2|xz|zst|lz4))*$")


def is_maildir(path: Path) -> bool:
    return (path / "cur").is_dir() or ((path / "new").is_dir() and (path / "tmp").is_dir())


def is_foreign_link(path: Path) -> bool:
    """Root reads everybody's mail, and a user sees the subjects of what is learned as theirs."""
    if not (path.is_symlink() and path.exists()):
        return False
    return path.lstat().st_uid not in (0, os.geteuid(), path.stat().st_uid)


def is_thunderbirds(mailbox: Path) -> bool:
    return Path(f"{mailbox}.msf").exists()


def mailbox_name(file_name: str) -> str:
    """`Junk` for Junk.sbd, Junk.mbox.gz and Thunderbird's Junk-1."""
    return _MAILBOX_SUFFIX.sub("", file_name, count=1)


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    """In order, and without what mail programs keep there for themselves."""
    entries = {entry.name: entry for entry in os.scandir(folder)}
    if "dbox-Mails" in entries or "dovecot.map.index.log" in entries:
        raise SpamdError(f"{folder} is {formats.DBOX}")
    if "Messages" in entries:
        entries.pop("Attachments", None)  # Apple Mail's
    return [
        entries[name]
        for name in sorted(entries)
        if not (_BOOKKEEPING.match(name) or name.endswith(_BOOKKEEPING_SUFFIXES))
    ]


def in_folder(folder: str, role: Role = Role.UNKNOWN) -> Iterator[Stored]:
    """Of a Maildir, its own messages and not its subfolders'. `role` is that of the folders on the way."""
    path = Path(folder)
    maildir, in_maildir = is_maildir(path), path.name in MAILDIR_FOLDERS
    has_notes = in_maildir and is_thunderbirds(path.parent)
    for entry in entries_of(folder):
        name = entry.name
        if maildir and name not in MAILDIR_FOLDERS:
            continue
        if (maildir or in_maildir) and entry.is_symlink() and is_foreign_link(Path(entry)):
            yield Stored(entry.path, role, problem=f"{entry.path} {FOREIGN_LINK}")
        elif entry.is_dir(follow_symlinks=maildir):
            yield from in_folder(entry.path, _within(role, role_of_name(mailbox_name(name))))
        elif not entry.is_file():
            continue
        elif "T" in name.partition(":2,")[2]:
            yield Stored(entry.path, Role.DELETED)
        elif has_notes:
            yield Stored(entry.path, _within(role, _noted_role(entry.path)))
        elif in_maildir or name.endswith(".eml"):
            yield Stored(entry.path, role)
        else:
            own = _within(role, role_of_name(mailbox_name(name)))
            for stored in in_mailbox(entry.path):
                yield stored._replace(role=_within(own if stored.end else role, stored.role))


def in_mailbox(file: str) -> list[Stored]:
    """Thunderbird keeps an empty folder as an empty file."""
    path = Path(file)
    return [] if is_thunderbirds(path) and path.is_file() and not path.stat().st_size else in_file(file)


def _noted_role(file: str) -> Role:
    try:
        return mbox.role_in(Stored(file).read())
    except SpamdError:
        return Role.UNKNOWN  # it is said when the file is read


def _within(outer: Role, inner: Role) -> Role:
    """Nothing inside Junk or Trash is good, whatever it is called."""
    adds_nothing = inner in (Role.UNKNOWN, *HAM) or (outer is Role.JUNK and inner is Role.FLAGGED)
    return outer if adds_nothing and outer is not Role.UNKNOWN else inner
