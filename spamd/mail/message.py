"""A message as the filter sees it: a bounded excerpt of what the sender wrote, and an identity.

Both are the same for the copy that was scanned and the copy that was delivered, and whatever the
transfer encoding, character set or line ends. Reading never fails, whatever the bytes.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from spamd.mail import mime
from spamd.mail.addresses import read_mailbox
from spamd.mail.excerpt import FIELDS, Excerpt, Link, read_excerpt
from spamd.mail.headers import PREAMBLE, header_end, to_lf

if TYPE_CHECKING:
    from spamd.mail.attachments.reading import Attachment

MAX_WRITTEN = 1000  # characters of a From that is remembered
REMEMBERED = 1024  # senders; most mail comes from one who wrote before

_NOT_PART_OF_IDENTITY = b" \t\n>\0"  # an mbox adds ">" to some lines
_PIECE_BYTES = 2**16

ABSENT = "X-Spamd-Absent"  # names the headers that were not there when the message was judged
_MAY_BE_ADDED = ("date", "message-id")
_ABSENT = mime.FieldReader(ABSENT.lower())


class Message(NamedTuple):
    excerpt: Excerpt
    fields: dict[str, str]
    head: str
    body: bytes
    has_gtube: bool
    identity: str
    written_from: str  # with no character set applied
    sender: str  # the address in From, in lower case; empty if there is none
    sender_name: str  # the display name in From
    files: Sequence[mime.Part]
    links: Sequence[Link] = ()  # those that a reader can click
    attachments: Sequence["Attachment"] = ()  # the files, once they are read


def read_head(raw: bytes) -> tuple[bytes, str, int]:
    """The message with LF line ends and nothing in front, its headers, and where its body starts."""
    preamble = PREAMBLE.match(raw)
    raw = to_lf(raw[preamble.end() if preamble else 0 :])
    return raw, *mime.split_headers(raw)


def read_message(raw: bytes) -> Message:
    raw, head, body_start = read_head(raw)
    written = FIELDS.first(head)  # neither the identity nor the address may hang on a detector's guess
    fields = written if mime.is_utf8(head) else mime.legacy_fields(FIELDS, raw)
    excerpt, has_gtube, files, links = read_excerpt(raw, fields, body_start)
    body, author = raw[body_start:], written.get("from", "")
    identity = _identity(_as_judged(written, head), body)
    read_from = _remembered_from if len(author) <= MAX_WRITTEN else _read_from
    sender, name = read_from(author, fields.get("from", ""))
    return Message(excerpt, fields, head, body, has_gtube, identity, author, sender, name, files, links)


def note_of_absence(raw: bytes) -> list[tuple[str, str]]:
    """The header, if any, that keeps the identity when a server adds `Date` or `Message-ID` later."""
    written = FIELDS.first(read_head(raw[: header_end(raw)])[1])
    absent = [name for name in _MAY_BE_ADDED if not written.get(name)]
    return [(ABSENT, " ".join(absent))] if absent else []


def _read_from(written: str, decoded: str) -> tuple[str, str]:
    mailbox = read_mailbox(written)
    return mailbox.address, (mailbox if decoded == written else read_mailbox(decoded)).name


_remembered_from = lru_cache(REMEMBERED)(_read_from)


def _as_judged(fields: dict[str, str], head: str) -> dict[str, str]:
    """A sender who forges the note gains no more than by leaving those headers out."""
    if ABSENT not in head:
        return fields
    absent = " ".join([value for _, value in _ABSENT.all(head)]).split()
    return fields | {name: "" for name in _MAY_BE_ADDED if name in absent}


def _identity(fields: dict[str, str], body: bytes) -> str:
    """Names the message wherever it is met. A spammer picks the Message-ID, so that is not enough."""
    get = fields.get
    named = f"{get('from', '')}\1{get('date', '')}\1{get('subject', '')}\1{get('message-id', '')}\1"
    digest = hashlib.sha256(named.encode().translate(None, _NOT_PART_OF_IDENTITY))
    view = memoryview(body)
    for start in range(0, len(body), _PIECE_BYTES):  # a bytearray translates faster than bytes do
        digest.update(bytearray(view[start : start + _PIECE_BYTES]).translate(None, _NOT_PART_OF_IDENTITY))
    return digest.hexdigest()[:32]
