"""Where a stored message is. Finding is kept apart from reading, so that messages can be counted first and
read on several cores."""

import os
import stat
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

from spamd import SpamdError
from spamd.sources import formats, mbox
from spamd.sources.roles import Role

STDIN = "-"
MAILDIR_FOLDERS = ("cur", "new")

_LOT_BYTES = 2**21


class Readable(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def role(self) -> Role: ...

    @property
    def key(self) -> str:
        """Tells it from any other without reading it, and changes if it does. Empty if nothing can."""

    def read(self) -> bytes:
        """Raises SpamdError if it cannot."""


class Stored(NamedTuple):
    """A file that cannot be read is found like any other, and says what is wrong when it is read."""

    path: str
    role: Role = Role.UNKNOWN
    number: int = 0  # from 1, in an mbox of several
    start: int = 0
    end: int = 0  # 0 outside an mbox
    data: mbox.Data | None = None  # the file's content, if it came through a pipe or was unpacked
    problem: str = ""
    any_text: bool = False  # it is not to be learned, so it need not be whole or have headers

    @property
    def name(self) -> str:
        return f"{self.path}:{self.number}" if self.number else self.path

    @property
    def key(self) -> str:
        """The same after a Maildir has renamed it, for its flags or into another folder."""
        try:
            status = os.stat(self.path)  # noqa: PTH116  (a Path is slow)
        except OSError:
            return ""
        file = _unique_name(self.path), status.st_ino, status.st_size, status.st_mtime_ns
        return repr((file, self.start, self.end)) if stat.S_ISREG(status.st_mode) else ""

    def read(self) -> bytes:
        if self.problem:
            raise SpamdError(self.problem)
        name = spoken(self.name)
        if not self.any_text and self.role is Role.PARTIAL:
            raise SpamdError(f"{name} is a message {self.role}")
        try:
            raw = self._bytes(name)
        except OSError as error:
            raise SpamdError(cannot_read(name, error)) from None
        if self.number:
            if len(raw) < self.end - self.start or not mbox.is_mbox(raw):
                raise SpamdError(f"{self.path} changed while it was read")
            raw = mbox.unquote(raw)
        return formats.message_in(raw, name, self.any_text)

    def _bytes(self, name: str) -> bytes:
        if self.data is not None:
            return self.data[self.start : self.start + self._size(len(self.data), name)]
        try:
            file = os.open(self.path, os.O_RDONLY)
        except FileNotFoundError:
            file = os.open(_renamed(self.path), os.O_RDONLY | os.O_NOFOLLOW)
        try:
            return os.pread(file, self._size(os.fstat(file).st_size, name), self.start)
        finally:
            os.close(file)

    def _size(self, file_size: int, name: str) -> int:
        if (size := (self.end or file_size) - self.start) > formats.MESSAGE_BYTES:
            raise SpamdError(f"{name} {formats.TOO_LARGE}")
        return size


def _unique_name(path: str) -> str:
    return path.rpartition("/")[2].partition(":")[0]


def _renamed(path: str) -> str:
    """Where a Maildir's message has gone that its owner read or flagged after it was found."""
    if (folder := Path(path).parent).name not in MAILDIR_FOLDERS:
        return path
    cur = folder.with_name("cur")
    return _by_unique_name(cur, cur.stat().st_mtime_ns).get(_unique_name(path), path)


@lru_cache(8)
def _by_unique_name(folder: Path, changed: int) -> dict[str, str]:
    return {_unique_name(entry.path): entry.path for entry in os.scandir(folder)}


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


def spoken(path: str) -> str:
    return "standard input" if path == STDIN else path


def cannot_read(name: str, error: OSError) -> str:
    return f"cannot read {name}: {error.strerror}"
