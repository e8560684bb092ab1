"""What a message's files are, and what happened when they were read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from spamd.checks import Incoming
from spamd.evidence import Signal
from spamd.mail.message import Message
from spamd.mail.text import printable, visible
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
    "disguised": "is not what its name says",
    "qr-code": "shows a QR code",
    "unreadable": "is damaged, or broke its parser",
    "timeout": "took too long to read",
    "unread": "is past a limit of size, depth or time, and was not read",
    "temperror": "was not read, because of a fault or overload here",
}


def check(incoming: Incoming, site: Site) -> list[Signal]:
    """Each signal once, with the first file that gave it."""
    if not incoming.message.files:
        return []
    attachments = incoming.message.attachments
    found = {"program": detail} if (detail := _program(incoming.message)) else {}
    for attachment in attachments:
        for fact in _facts(attachment):
            found.setdefault(fact, f"{_shown(attachment.name)} {_DETAILS[fact]}.")
    if len(attachments) > MANY:
        found["many"] = f"There are more than {MANY} files."
    return [Signal(f"{NAME}.{fact}", detail) for fact, detail in found.items()]


def _program(message: Message) -> str:
    """Says which file is or holds a program. Empty if none does."""
    from spamd.mail.attachments.programs import program_among

    if (name := program_among(message.files)) is not None:
        return f"{_shown(name)} is a program."
    for one in message.attachments:
        if one.is_executable:
            return f"{_shown(one.name)} is a program."
        if one.contents.program:
            return f"{_shown(one.name)} holds a program: {_shown(one.contents.program)}."
    return ""


def _shown(name: str) -> str:
    from spamd.mail.attachments.contents import shortened

    return printable(shortened(visible(" ".join(name.split()), len(name), keep_layout=True), 80)) or "A file"


def _facts(attachment: "Attachment") -> Iterator[str]:
    from spamd.mail.attachments.kinds import Kind, kind_by_name  # not loaded for mail that has no files

    contents, kind, named = attachment.contents, attachment.kind, kind_by_name(attachment.name)
    yield from contents.traits
    if contents.codes:
        yield "qr-code"
    if kind in (Kind.HTML, Kind.SVG) and not attachment.is_inline:
        yield "page"
    if named not in (None, kind, Kind.PROGRAM):
        yield "disguised"
