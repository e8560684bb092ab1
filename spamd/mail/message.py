"""A message as the filter sees it: a bounded excerpt of what the sender wrote, and an identity.

Both are the same for the copy that was scanned and the copy that was delivered, and whatever the
transfer encoding, character set or line ends. Reading never fails, whatever the bytes.
"""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from spamd.mail import mime
from spamd.mail.addresses import read_mailbox
from spamd.mail.excerpt import FIELDS, Excerpt, Link, read_excerpt
from spamd.mail.headers import PREAMBLE, header_end, to_lf

if TYPE_CHECKING:
    from spamd.mail.attachments.reading import Attachment

_NOT_PART_OF_IDENTITY = b" \t\n>\0"  # an mbox adds ">" to some lines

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
    files: Sequence[mime.Part]
    links: Sequence[Link] = ()  # those that a reader can click
    attachments: Sequence["Attachment"] = ()  # the files, once they are read

    @property
    def sender(self) -> str:
        """The address in From, in lower case; empty if there is none."""
        return read_mailbox(self.written_from).address

    @property
    def sender_name(self) -> str:
        """The display name in From."""
        return read_mailbox(self.fields.get("from", "")).name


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
    return Message(excerpt, fields, head, body, has_gtube, identity, author, files, links)


def note_of_absence(raw: bytes) -> list[tuple[str, str]]:
    """The header, if any, that keeps the identity when a server adds `Date` or `Message-ID` later."""
    written = FIELDS.first(read_head(raw[: header_end(raw)])[1])
    absent = [name for name in _MAY_BE_ADDED if not written.get(name)]
    return [(ABSENT, " ".join(absent))] if absent else []


def _as_judged(fields: dict[str, str], head: str) -> dict[str, str]:
    """A sender who forges the note gains no more than by leaving those headers out."""
    if ABSENT not in head:
        return fields
    absent = " ".join([value for _, value in _ABSENT.all(head)]).split()
    return fields | {name: "" for name in _MAY_BE_ADDED if name in absent}


def _identity(fields: dict[str, str], body: bytes) -> str:
    """Names the message wherever it is met. A spammer picks the Message-ID, so that is not enough."""
    named = "".join([f"{fields.get(name, '')}\1" for name in ("from", "date", "subject", "message-id")])
    digest = hashlib.sha256(named.encode().translate(None, _NOT_PART_OF_IDENTITY))
    digest.update(body.translate(None, _NOT_PART_OF_IDENTITY))
    return digest.hexdigest()[:32]
