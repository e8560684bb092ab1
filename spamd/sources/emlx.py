"""Apple Mail's .emlx: a line with the message's length, the message, and a property list."""

import plistlib
import re
from xml.parsers.expat import ExpatError

from spamd import SpamdError
from spamd.sources.roles import Role

START = re.compile(rb"(\d{1,12}) *\n(?=[!-9;-~]+:)")
PARTIAL = ".partial.emlx"  # without its attachments, it is not the message that was scanned

_DELETED, _JUNK, _NOT_JUNK = 1 << 1, 1 << 24, 1 << 25


def read(raw: bytes, name: str) -> tuple[bytes, Role]:
    """The message, and what its flags say."""
    try:
        if not (length := START.match(raw)) or (end := length.end() + int(length[1])) > len(raw):
            raise ValueError
        properties = raw[end:].strip()
        flags = int(plistlib.loads(properties).get("flags", 0)) if properties else 0
    except (ValueError, ExpatError, LookupError, TypeError, AttributeError):
        raise SpamdError(f"{name} is a damaged .emlx file; export the mailbox from Apple Mail") from None
    is_junk = flags & (_JUNK | _NOT_JUNK) == _JUNK
    role = Role.DELETED if flags & _DELETED else Role.FLAGGED if is_junk else Role.UNKNOWN
    return raw[length.end() : end], role
