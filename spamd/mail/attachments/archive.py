"""The names inside an archive, and whether it is encrypted. Its files are not unpacked."""

import bz2
import io
import re
import stat
from contextlib import suppress
from zipfile import ZipFile

import archi
import rarfile

from spamd.mail.attachments import office
from spamd.mail.attachments.contents import Contents, Trait
from spamd.mail.attachments.kinds import Kind, kind_by_name

MAX_ENTRIES = 5000
PASSED_BYTES = 20 * 2**20  # in a compressed stream, the next name is reached only by unpacking all before it

_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_GZIP_NAME = re.compile(rb"\x1f\x8b\x08[\x08-\x0b].{6}([^\0]*)", re.DOTALL)  # RFC 1952 section 2.3


def read_zip(data: bytes) -> Contents:
    archive = ZipFile(io.BytesIO(data))
    found = _listing([entry.filename for entry in archive.filelist if not entry.filename.endswith("/")])
    if any(entry.flag_bits & 1 for entry in archive.filelist):
        found.traits.append(Trait.ENCRYPTED)
    elif office.is_document(archive):
        programs = [name for name in found.names if kind_by_name(name) is Kind.PROGRAM]
        found = office.read_document(archive)
        found.names[:0] = programs
    return found


def read_archive(data: bytes) -> Contents:
    """7z, rar, tar, cab and ISO 9660, and single compressed files."""
    if data.startswith(b"Rar!"):  # libarchive does not tell of every encrypted one
        with suppress(rarfile.Error, OSError):
            if (archive := rarfile.RarFile(io.BytesIO(data))).needs_password():
                return _listing(archive.namelist(), Trait.ENCRYPTED)
    names: list[str] = []
    passed, stream = 0, io.BytesIO(data)
    try:
        for entry in archi.Archive(bz2.BZ2File(stream) if data.startswith(b"BZh") else stream):
            if stat.S_ISDIR(entry.mode):
                continue
            names.append(entry.filename)
            if entry.size and not passed:
                entry.read(1)  # the library tells of encryption only by refusing this
            passed += entry.size
            if passed > PASSED_BYTES or len(names) == MAX_ENTRIES:
                break
    except archi.Error as error:
        if re.search("(?i)encrypt|passphrase", str(error)):
            return _listing(names, Trait.ENCRYPTED)
        if not names and not data.startswith(_COMPRESSED):
            raise
    if not names and (named := _GZIP_NAME.match(data)):
        names.append(named[1].decode("latin-1"))
    return _listing(names)


def _listing(names: list[str], *traits: Trait) -> Contents:
    """Only the first names are kept, so those of programs go first."""
    return Contents(
        names=sorted(names, key=lambda name: kind_by_name(name) is not Kind.PROGRAM), traits=[*traits]
    )
