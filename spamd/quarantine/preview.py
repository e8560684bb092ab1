"""A held message as plain text. Nothing in it is rendered, fetched or made a link."""

from typing import NamedTuple

from spamd.checks.recall import read_stored
from spamd.mail import mime
from spamd.mail.decoding import decode_words, to_text
from spamd.mail.excerpt import RAW_FIELD_CHARS
from spamd.mail.headers import to_lf
from spamd.mail.message import Message
from spamd.mail.text import printable

TEXT_CHARS = 20_000
MAX_ATTACHMENTS = 20


class Preview(NamedTuple):
    author: str  # the whole From header
    text: str
    attachments: list[str]
    links: list[str]


def preview(raw: bytes) -> Preview:
    message = read_stored(raw)
    parts = list(mime.walk(message.body, message.fields, 0))
    names = [printable(part.filename) for part in parts if part.filename][:MAX_ATTACHMENTS]
    links = [printable(link) for link in message.excerpt.links if link]
    author = printable(decode_words(message.fields.get("from", "")[:RAW_FIELD_CHARS]))
    return Preview(author, _text(message, parts), names, links)


def _text(message: Message, parts: list[mime.Part]) -> str:
    """Plain mail keeps its lines. Of HTML mail it is the text that the filter read."""
    texts = [part for part in parts if part.media_type.startswith("text/") and not part.filename]
    text = message.excerpt.text
    if texts and all(part.media_type == "text/plain" for part in texts):
        text = to_text(to_lf(texts[0].content(4 * TEXT_CHARS)), texts[0].charset).strip() or text
    text = "\n\n".join(filter(None, [text, *(f"Attached: {one}" for one in message.excerpt.attached)]))
    return "\n".join(printable(line, TEXT_CHARS) for line in text[:TEXT_CHARS].splitlines())
