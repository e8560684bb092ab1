"""What a message's files are, and what happened when they were read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from spamd.checks import Incoming
from spamd.evidence import Signal
from spamd.mail.text import printable
from spamd.site import Site

if TYPE_CHECKING:
    from spamd.mail.attachments.reading import Attachment

NAME = "attachment"
MANY = 50  # different files

_DETAILS = {
    "encrypted": "is encrypted",
    "macros": "has macros",
    "script": "runs a script when it is opened",
    "page": "is a web page or a drawing, which opens in a browser",
    "program": "is a program, or holds one",
    "disguised": "is not what its name says",
    "qr-code": "shows a QR code",
    "unreadable": "is damaged, or broke its parser",
    "timeout": "took too long to read",
    "unread": "is past a limit of size, depth or time, and was not read",
    "temperror": "was not read, because of a fault or overload here",
}


def check(incoming: Incoming, site: Site) -> list[Signal]:
    """Each signal once, with the first file that gave it."""
    if not (attachments := incoming.message.attachments):
        return []
    found: dict[str, str] = {}
    for attachment in attachments:
        for fact in _facts(attachment):
            found.setdefault(fact, f"{printable(attachment.name, 80) or 'A file'} {_DETAILS[fact]}.")
    if len(attachments) > MANY:
        found["many"] = f"There are more than {MANY} files."
    return [Signal(f"{NAME}.{fact}", detail) for fact, detail in found.items()]


def _facts(attachment: "Attachment") -> Iterator[str]:
    from spamd.mail.attachments.kinds import Kind, kind_by_name  # not loaded for mail that has no files

    contents, kind, named = attachment.contents, attachment.kind, kind_by_name(attachment.name)
    yield from contents.traits
    if contents.codes:
        yield "qr-code"
    if kind in (Kind.HTML, Kind.SVG) and not attachment.is_inline:
        yield "page"
    if Kind.PROGRAM in (kind, named, *map(kind_by_name, contents.names)):
        yield "program"
    if named not in (None, kind, Kind.PROGRAM):
        yield "disguised"
