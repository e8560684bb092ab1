"""The names inside an archive, whether it is encrypted, and whether it holds a program.

Of each member the first bytes are read. Only an archive or a message inside is unpacked, in memory.
"""

import bz2
import gzip
import io
import lzma
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from zipfile import ZipFile

import archi
import rarfile
import zstandard

from spamd.mail.attachments import containers, office
from spamd.mail.attachments.contents import MAX_ENTRIES, Contents, Trait
from spamd.mail.attachments.kinds import (
    DISK_HEAD_BYTES,
    HEAD_BYTES,
    SCRIPTS,
    TNEF,
    Kind,
    as_saved,
    extension,
    is_disk,
    kind_by_name,
    kind_of,
)
from spamd.mail.attachments.names import MAX_DEPTH, is_file, parts_of
from spamd.mail.attachments.programs import program_inside
from spamd.mail.attachments.projects import Member

SOLID_BYTES = 4 * 2**20  # in 7z, rar and cab, a member's bytes are reached only by unpacking all before it
INNER_BYTES = 16 * 2**20  # of an archive inside another
PIECE_BYTES = 2**18  # unpacked between two looks at the clock
# Of a file's processor time. After the first only names are read, and after the second nothing.
OPENING_SECONDS, LISTING_SECONDS = 0.2, 0.3

_STREAMS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x5d\0\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstandard.open,
}
_GZIP_NAME = re.compile(rb"\x1f\x8b\x08[\x08-\x0b].{6}([^\0]*)", re.DOTALL)  # RFC 1952 section 2.3
_APPLICATIONS = {"classes.dex", "AppxManifest.xml"}  # of Android and Windows


class Entry(NamedTuple):
    path: str
    size: int
    open: Callable[[], Any] | None = None  # gives something to read from
    mode: int = 0


def read_zip(data: bytes) -> Contents:
    archive = ZipFile(io.BytesIO(data))
    if Trait.ENCRYPTED in (found := _Search().zip(archive, 0)).traits or not office.is_document(archive):
        return found
    document = office.read_document(archive)
    document.names[:0] = filter(None, [found.program])
    document.program = found.program
    return document


def read_archive(data: bytes) -> Contents:
    """7z, rar, tar, cpio, lzh, cab, TNEF and disk images, and single compressed files."""
    return _Search().archive(data, 0)


def read_files(files: Iterable[tuple[str, bytes]]) -> Contents:
    """As if these names and bytes were an archive's."""
    return _Search().entries(_in_memory(files), 0)


def _in_memory(files: Iterable[tuple[str, bytes]]) -> Iterator[Entry]:
    return (Entry(name, len(data), io.BytesIO(data).__enter__) for name, data in files)


class _Search:
    """Through one file and the archives in it. It stops in time, since a timeout would lose all it found."""

    def __init__(self) -> None:
        self._started = time.process_time()

    def _is_past(self, seconds: float) -> bool:
        return time.process_time() - self._started > seconds

    def zip(self, archive: ZipFile, depth: int) -> Contents:
        files = [one for one in archive.filelist if not one.filename.endswith("/")]
        if len(files) > MAX_ENTRIES // 10:  # there may be no time for all
            files.sort(key=lambda one: (kind_by_name(one.filename) is not Kind.PROGRAM, -one.file_size))
        entries = (
            Entry(one.filename, one.file_size, partial(archive.open, one), one.external_attr >> 16)
            for one in files
        )
        found = self.entries(entries, depth)
        if any(one.flag_bits & 1 for one in files):
            found.traits.append(Trait.ENCRYPTED)
        names = archive.namelist()
        is_java = "META-INF/MANIFEST.MF" in names
        code = (name for name in names if name in _APPLICATIONS or (is_java and name.endswith(".class")))
        found.program = found.program or next(code, "")
        return found

    def archive(self, data: bytes, depth: int) -> Contents:
        if data.startswith(TNEF):
            return self.entries(_in_memory(containers.tnef_files(data)), depth)
        if data.startswith(b"Rar!"):  # libarchive does not tell of every encrypted one
            with suppress(rarfile.Error, OSError):
                if (rar := rarfile.RarFile(io.BytesIO(data))).needs_password():
                    found = self.entries(
                        (Entry(one.filename, one.file_size) for one in rar.infolist()), depth
                    )
                    found.traits.append(Trait.ENCRYPTED)
                    return found
        traits: list[Trait] = []
        found = self.entries(self._unpacked(data, traits), depth)
        found.traits += traits
        if is_disk(data) and not found.program and containers.has_program_on_disk(data):
            found.program = "a file"
        return found

    def _unpacked(self, data: bytes, traits: list[Trait]) -> Iterator[Entry]:
        """What libarchive finds, or else the one file of a compressed stream."""
        count, is_damaged = 0, False
        is_stream, is_solid = data.startswith(tuple(_STREAMS)), data.startswith((b"7z", b"Rar!", b"MSCF"))
        # Where unpacking fails or would take too long, a second pass takes the remaining names.
        for is_opened in (True, False):
            passed = 0
            try:
                for entry in islice(_listed(data), count, None):
                    head = entry.read(DISK_HEAD_BYTES) if is_opened and entry.size else b""
                    count, passed = count + 1, passed + entry.size
                    resumed = partial(_Resumed, head, entry) if head else None
                    yield Entry(entry.filename, entry.size, resumed, entry.mode)
                    while is_stream and head and entry.read(PIECE_BYTES):  # the way to the next name
                        if self._is_past(LISTING_SECONDS):
                            traits.append(Trait.UNREAD)
                            return
                    if is_opened and is_solid and passed > SOLID_BYTES:
                        break
                else:
                    break
            except archi.Error as error:
                is_damaged = True
                if re.search("(?i)encrypt|passphrase", str(error)):
                    traits.append(Trait.ENCRYPTED)
        if count or traits or is_disk(data):
            return
        if opener := next((one for mark, one in _STREAMS.items() if data.startswith(mark)), None):
            named = _GZIP_NAME.match(data)
            yield Entry(named[1].decode("latin-1") if named else "", 0, partial(opener, io.BytesIO(data)))
        elif is_damaged:
            traits.append(Trait.UNREADABLE)

    def entries(self, entries: Iterable[Entry], depth: int) -> Contents:
        members: list[Member] = []
        inner, is_whole = Contents(), True
        for path, size, opener, mode in entries:
            head = None
            if opener and self._is_past(OPENING_SECONDS):
                is_whole = False
            elif opener:
                with suppress(Exception):  # each library has errors of its own, and the name still counts
                    head = (file := opener()).read(DISK_HEAD_BYTES)
                    found = self._inside(path, head, file, depth + 1)
                    inner.names += [f"{path}/{name}".lstrip("/") for name in found.names]
                    inner.traits += [one for one in found.traits if one is not Trait.UNREADABLE]
                    if found.program and not inner.program:
                        inner.program = f"{path}/{found.program}".lstrip("/")
            members.append(Member(path, size, head and head[:HEAD_BYTES], bool(mode & stat.S_IXUSR)))
            if len(members) == MAX_ENTRIES or self._is_past(LISTING_SECONDS):
                is_whole = False
                break
        program = program_inside(members) or inner.program
        names = [member.path for member in members if member.path] + inner.names
        names.sort(key=lambda name: name != program)  # the excerpt takes only the first few
        return Contents(names=names, traits=inner.traits + [Trait.UNREAD] * (not is_whole), program=program)

    def _inside(self, path: str, head: bytes, file: Any, depth: int) -> Contents:
        kind = kind_of(path, head)
        # A jar is judged by its name and its company, like a script.
        if kind not in (Kind.ZIP, Kind.ARCHIVE, Kind.MAIL) or extension(as_saved(path)) in SCRIPTS:
            return Contents()
        pieces = [head]
        while piece := file.read(PIECE_BYTES):
            pieces.append(piece)
            if len(pieces) * PIECE_BYTES > INNER_BYTES or self._is_past(OPENING_SECONDS):
                return Contents(traits=[Trait.UNREAD])
        data = b"".join(pieces)
        if depth > MAX_DEPTH:
            return Contents(traits=[Trait.UNREAD])
        if kind is Kind.MAIL:
            parts = filter(is_file, parts_of(data))
            return self.entries(
                _in_memory((one.filename, one.content(len(one.body))) for one in parts), depth
            )
        if kind is Kind.ARCHIVE:
            return self.archive(data, depth)
        found = self.zip(archive := ZipFile(io.BytesIO(data)), depth)
        return Contents(program=found.program) if office.is_document(archive) else found


def _listed(data: bytes) -> Iterator[Any]:
    stream = io.BytesIO(data)
    entries = archi.Archive(bz2.BZ2File(stream) if data.startswith(b"BZh") else stream)
    return (entry for entry in entries if not stat.S_ISDIR(entry.mode))


class _Resumed:
    """A member whose first bytes have been taken from it."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self._head, self._rest = head, rest

    def read(self, size: int) -> bytes:
        head, self._head = self._head, b""
        return head or self._rest.read(size)
