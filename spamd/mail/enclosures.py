"""Which parts of a message are files. `attachments` reads them, and is loaded only if there are any."""

import re
from itertools import islice

from spamd.mail.mime import Part

MAX_WRITTEN_IN = 20  # pictures in one text

_DATA_URL = re.compile(rb"data:image/[\w+.-]{1,20};base64,([\w+/=\s]++)")  # RFC 2397


def is_body(part: Part) -> bool:
    """Whether a reader shows it as the message's own text."""
    is_text = part.media_type.startswith(("text/", "message/")) and part.media_type != "text/calendar"
    return is_text and not part.is_attachment


def pictures_in(markup: bytes) -> list[Part]:
    found = islice(_DATA_URL.finditer(markup), MAX_WRITTEN_IN)
    return [Part("image/*", "", "base64", "", False, memoryview(url[1])) for url in found]
