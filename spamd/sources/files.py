"""Mail in files: single messages, folders of them, mboxes, Maildirs and TREC indexes.

Finding is kept apart from reading, so that messages can be counted first and read on several cores.
"""

import mmap
import os
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

from spamd import SpamdError
from spamd.files import read_lines

STDIN = "-"

_LOT_BYTES = 2**21
_FROM_LINE = rb"From (?:[^\r\n]*\d\d:\d\d[^\r\n]*|\S* *)\r?\n"
_MBOX_START = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*From (?![ \t]*:)")
_MBOX_SEPARATOR = re.compile(rb"\n(?=%s[!-9;-~]+:)" % _FROM_LINE)
_QUOTED_FROM = re.compile(rb"\n>(?=>*From )")
_BOOKKEEPING = re.compile(
    r"\.|dovecot|courier|maildir(folder|size)$|subscriptions$|Thumbs\.db$|desktop\.ini$|.*\.msf$"
)
_NOT_MAIL = {
    b"\xff\xfe": "UTF-16 text; save it as UTF-8",
    b"\xfe\xff": "UTF-16 text; save it as UTF-8",
    b"\x1f\x8b": "compressed; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed; unpack it first",
    b"\xfd7zXZ": "compressed; unpack it first",
    b"BZh91AY": "compressed; unpack it first",
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"\xd0\xcf\x11\xe0": "an Outlook .msg file; export it as .eml",
}
_SIGNATURES = tuple(_NOT_MAIL)


class Readable(Protocol):
    def read(self) -> bytes:
        """Raises SpamdError if it cannot."""


class Stored(NamedTuple):
    """Where one message is."""

    path: str
    number: int = 0  # from 1, in an mbox
    start: int = 0
    end: int = 0

    @property
    def name(self) -> str:
        return f"{self.path}:{self.number}" if self.number else self.path

    def read(self) -> bytes:
        try:
            raw = sys.stdin.buffer.read() if self.path == STDIN else self._read_file()
        except OSError as error:
            raise SpamdError(f"cannot read {self.name}: {error.strerror}") from None
        if raw.startswith(_SIGNATURES):
            kind = next(kind for signature, kind in _NOT_MAIL.items() if raw.startswith(signature))
            raise SpamdError(f"{self.name} is {kind}")
        if b"\0" in raw[:16]:
            raise SpamdError(f"{self.name} is not a mail message")
        if not raw or raw.isspace():
            raise SpamdError(f"{'standard input' if self.path == STDIN else self.name} is empty")
        return raw

    def _read_file(self) -> bytes:
        with open(self.path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path costs as much as the reading)
            if not self.number:
                return file.readall()
            return _QUOTED_FROM.sub(b"\n", os.pread(file.fileno(), self.end - self.start, self.start))


def find_messages(path: str) -> list[Stored]:
    """The messages at a path. Of a Maildir, its own and not its subfolders', which may be Junk."""
    try:
        return list(_in_folder(path) if Path(path).is_dir() and path != STDIN else _in_file(path))
    except OSError as error:
        raise SpamdError(f"cannot read {error.filename or path}: {error.strerror}") from None


def read_in_lots(found: Sequence[Readable], problems: list[str]) -> Iterator[dict[int, bytes]]:
    """The messages by their place in `found`, a few megabytes at a time; what cannot be read goes to
    `problems`. Taking a lot through each step together keeps that step in the processor's caches."""
    lot, size = {}, 0
    for place, source in enumerate(found):
        try:
            lot[place] = raw = source.read()
            size += len(raw)
        except SpamdError as error:
            problems.append(str(error))
        if size > _LOT_BYTES or place == len(found) - 1:
            yield lot
            lot, size = {}, 0


def is_maildir(path: Path) -> bool:
    return (path / "cur").is_dir() or ((path / "new").is_dir() and (path / "tmp").is_dir())


def read_index(index: Path) -> list[tuple[bool, Stored]]:
    """Lines of `spam PATH` or `ham PATH`, with paths relative to the index. True is spam."""
    entries, folder = [], str(index.parent)
    for number, line in read_lines(index):
        label, *path = line.split(None, 1)
        if label.lower() not in ("spam", "ham") or not path:
            raise SpamdError(f"{index}, line {number}: expected `spam PATH` or `ham PATH`, not {line[:80]!r}")
        file = os.path.join(folder, path[0].strip('"').replace("\\", "/"))  # noqa: PTH118
        if not os.access(file, os.R_OK):
            raise SpamdError(f"{index}, line {number}: cannot read {file}")
        entries.append((label.lower() == "spam", Stored(file)))
    if not entries:
        raise SpamdError(f"{index} lists no messages")
    return entries


def _in_folder(folder: str) -> Iterator[Stored]:
    maildir = is_maildir(Path(folder))
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if _BOOKKEEPING.match(entry.name) or (maildir and entry.name not in ("cur", "new")):
            continue
        if entry.is_dir(follow_symlinks=maildir):
            yield from _in_folder(entry.path)
        elif entry.is_file() and "T" not in entry.name.partition(":2,")[2]:  # T: deleted, not yet expunged
            is_single = entry.name.endswith(".eml") or folder.endswith(("/cur", "/new"))
            yield from (Stored(entry.path),) if is_single else _in_file(entry.path)


def _in_file(path: str) -> Iterator[Stored]:
    if path == STDIN or not Path(path).is_file():
        yield Stored(path)  # a pipe can be read only once; what is missing says so when it is read
        return
    with Path(path).open("rb") as file:
        if not _MBOX_START.match(file.read(100)):
            yield Stored(path)
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            first = _MBOX_START.match(data).end()  # type: ignore[union-attr]
            starts = [0, *(separator.end() for separator in _MBOX_SEPARATOR.finditer(data, first)), len(data)]
    if len(starts) == 2:
        yield Stored(path)
        return
    for number, (start, end) in enumerate(pairwise(starts), start=1):
        yield Stored(path, number, start, end)
