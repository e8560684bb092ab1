"""A message as the filter sees it: a bounded excerpt of what the sender wrote, and an identity.

Both are the same for the copy that was scanned and the copy that was delivered, and whatever the
transfer encoding, character set or line ends. Reading never fails, whatever the bytes.
"""

import hashlib
import re
from typing import NamedTuple

from spamd.mail import mime
from spamd.mail.excerpt import FIELDS, RAW_FIELD_CHARS, Excerpt, read_excerpt
from spamd.mail.headers import PREAMBLE, to_lf
from spamd.mail.text import printable

_NOT_PART_OF_IDENTITY = b" \t\n>\0"  # an mbox adds ">" to some lines
_DISPLAY_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"?|\([^()]*+\)')
_ADDRESS = re.compile(r"(?<![^\s<,;:])[^\s<>@,;:]++@[^\s<>@,;]++")


class Message(NamedTuple):
    excerpt: Excerpt
    fields: dict[str, str]
    head: str
    body: bytes
    has_gtube: bool
    identity: str

    @property
    def sender(self) -> str:
        """The address in From, in lower case; empty if there is none."""
        value = self.fields.get("from", "")[-RAW_FIELD_CHARS:]
        if '"' in value or "(" in value:
            value = _DISPLAY_TEXT.sub(" ", value)
        address = _ADDRESS.search(value, max(value.rfind("<"), 0))
        return printable(address.group().lower()) if address else ""


def read_head(raw: bytes) -> tuple[bytes, str, int]:
    """The message with LF line ends and nothing in front, its headers, and where its body starts."""
    preamble = PREAMBLE.match(raw)
    raw = to_lf(raw[preamble.end() if preamble else 0 :])
    return raw, *mime.split_headers(raw)


def read_message(raw: bytes) -> Message:
    raw, head, body_start = read_head(raw)
    fields = FIELDS.first(head)
    excerpt, has_gtube = read_excerpt(raw, fields, body_start)
    body = raw[body_start:]
    return Message(excerpt, fields, head, body, has_gtube, _identity(fields, body))


def _identity(fields: dict[str, str], body: bytes) -> str:
    """Names the message wherever it is met. A spammer picks the Message-ID, so that is not enough."""
    named = "".join([f"{fields.get(name, '')}\1" for name in ("from", "date", "subject", "message-id")])
    digest = hashlib.sha256(named.encode().translate(None, _NOT_PART_OF_IDENTITY))
    digest.update(body.translate(None, _NOT_PART_OF_IDENTITY))
    return digest.hexdigest()[:32]
