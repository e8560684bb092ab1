"""The messages that are attached to another, each with its own bytes, and so with its identity.

`mime.walk` reads an attached message as more of the same text. Here it stays whole.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from spamd.mail import mime
from spamd.mail.message import read_head
from spamd.mail.structured import parameters

MAX_MESSAGES = 100
MAX_PARTS = 1000  # at all depths together
MAX_DEPTH = 4  # of multiparts, such as a signed one around a mixed one

_USUAL_FIELDS = mime.FieldReader("from", "received", "message-id", "subject", "date")


class Forwarded(NamedTuple):
    messages: list[bytes]
    problem: str = ""  # why these are not all that were attached, and what to do


def forwarded_in(raw: bytes) -> Forwarded:
    """Not the messages that these have attached in turn."""
    parts = list(islice(_walk(read_head(raw)[0], "text/plain", MAX_DEPTH), MAX_PARTS + 1))
    contents = (part.content(len(part.body)) for part in parts if _is_named_a_message(part))
    messages = [content for content in contents if _USUAL_FIELDS.first(read_head(content)[1])]
    if len(messages) > MAX_MESSAGES or len(parts) > MAX_PARTS:
        return Forwarded([], f"Too much is attached. Forward at most {MAX_MESSAGES} messages at a time.")
    if any(map(_is_outlooks, parts)):
        problem = "Outlook's .msg files cannot be read. Select the message and use Forward as Attachment."
        return Forwarded(messages, problem)
    return Forwarded(messages)


def _is_named_a_message(part: mime.Part) -> bool:
    return part.media_type in mime.EMBEDDED or part.filename.lower().endswith(".eml")


def _is_outlooks(part: mime.Part) -> bool:
    is_named_so = part.media_type == "application/vnd.ms-outlook" or part.filename.lower().endswith(".msg")
    return is_named_so and part.media_type not in mime.EMBEDDED


def _walk(entity: bytes, default_type: str, depth: int) -> Iterator[mime.Part]:
    """Every part, containers too, so that a limit on their number bounds the work."""
    fields, start = mime.read_attached(entity)
    content_type = fields.setdefault("content-type", default_type)
    boundary = parameters(content_type).get("boundary", "").rstrip()
    is_multipart = content_type.lower().startswith("multipart/")
    # `walk` leaves an attachment closed, and would go through a multipart.
    fields["content-disposition"] = f"attachment; {fields.get('content-disposition', '')}"
    yield mime.walk(entity, {} if is_multipart else fields, start)[0]
    if is_multipart and boundary and depth:
        is_digest = content_type.lower().startswith("multipart/digest")  # RFC 2046, 5.1.5
        for part in _parts(entity, start, boundary.encode(errors="surrogateescape")):
            yield from _walk(part, mime.EMBEDDED[0] if is_digest else "text/plain", depth - 1)


def _parts(entity: bytes, start: int, boundary: bytes) -> Iterator[bytes]:
    """Of a multipart (RFC 2046, 5.1.1). One that no delimiter follows may be cut short, and is left out."""
    delimiter = re.compile(rb"\n--%s(--)?[ \t]*+(?=\n|\Z)" % re.escape(boundary))
    for opening, closing in pairwise(delimiter.finditer(entity, max(start - 1, 0))):
        if opening[1]:
            return
        yield entity[opening.end() + 1 : closing.start()]
