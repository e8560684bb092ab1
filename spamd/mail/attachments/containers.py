"""The members of formats that need no library. All of it is plain Python, and takes linear time."""

import re
import struct
from collections.abc import Iterator
from itertools import islice

from spamd.mail.attachments.contents import MAX_ENTRIES, Contents
from spamd.mail.attachments.kinds import SHORTCUT
from spamd.mail.attachments.programs import program_inside
from spamd.mail.attachments.projects import Member

SECTOR_BYTES = 512

_ZIP_ENTRY = re.compile(rb"PK\x01\x02.{20}(.{6}).{16}", re.DOTALL)  # APPNOTE section 4.3.12
_TNEF_ATTRIBUTE = struct.Struct("<xH2xI")  # MS-OXTNEF section 2.2
_TNEF_START, _TNEF_TITLE, _TNEF_DATA, _TNEF_PROPERTIES = 0x9002, 0x8010, 0x800F, 0x9005
_TNEF_LONG_NAME = re.compile(rb"([\x1e\x1f])\0\x07\x37\x01\0\0\0(..)\0\0", re.DOTALL)


def glance_at_zip(data: bytes) -> Contents:
    """Its names alone, for when the helper could not read it."""
    members = []
    for entry in islice(_ZIP_ENTRY.finditer(data), MAX_ENTRIES):
        size, length = struct.unpack("<IH", entry[1])
        name = data[entry.end() : entry.end() + min(length, 1000)]
        if not name.endswith(b"/"):
            members.append(Member(name.decode(errors="replace"), size))
    return Contents(names=[member.path for member in members], program=program_inside(members))


def tnef_files(data: bytes) -> Iterator[tuple[str, bytes]]:
    """The names and bytes of the files in Outlook's `winmail.dat`."""
    at, name, content = 6, "", b""
    while at + _TNEF_ATTRIBUTE.size <= len(data):
        attribute, size = _TNEF_ATTRIBUTE.unpack_from(data, at)
        at += _TNEF_ATTRIBUTE.size
        value, at = data[at : at + size], at + size + 2
        if attribute == _TNEF_START and (name or content):
            yield name, content
            name, content = "", b""
        elif attribute == _TNEF_TITLE:
            name = name or value.decode("latin-1").rstrip("\0")
        elif attribute == _TNEF_DATA:
            content = value
        elif attribute == _TNEF_PROPERTIES and (long := _TNEF_LONG_NAME.search(value)):
            text = value[long.end() : long.end() + int.from_bytes(long[2], "little")]
            name = text.decode("utf-16-le" if long[1] == b"\x1f" else "latin-1", "replace").rstrip("\0")
    if name or content:
        yield name, content


def has_program_on_disk(image: bytes) -> bool:
    """In any file system a file begins a sector. Two bytes match by chance, so the PE header must follow."""
    for at in range(0, len(image), SECTOR_BYTES):
        if image.startswith(SHORTCUT, at):
            return True
        header_at = image.startswith(b"MZ", at) and int.from_bytes(image[at + 60 : at + 64], "little")
        if header_at and image.startswith(b"PE\0\0", at + header_at):
            return True
    return False
