"""How a message is addressed and made up, whatever it says."""

import re
from collections.abc import Iterator

from spamd.checks import Incoming
from spamd.checks.author import ADDRESS, Author
from spamd.checks.lettering import disguise_in, is_styled, mixed_letters
from spamd.evidence import Signal
from spamd.mail.decoding import decode_words
from spamd.mail.excerpt import RAW_FIELD_CHARS
from spamd.mail.message import Message
from spamd.site import Site

NAME = "shape"
LITTLE_TEXT = 120  # characters
SAMPLE_CHARS, MANY_MIXED = 1000, 5  # of the text, and the letters of another alphabet there
LEAST_SHOUTED = 10  # letters

_DETAILS = {
    "undisclosed": "It does not say whom it was sent to.",
    "addressed": "It calls the recipient by their address, as one does who knows no more of them.",
    "fake-reply": "The subject says that it is a reply, but it answers no message.",
    "disguised": "It has letters that are not what they seem.",
    "styled": "The subject is written in signs that only look like letters.",
    "shouting": "The subject is all in capitals.",
    "urgent": "It is marked as urgent.",
    "little-text": "It has a link, and next to no text.",
    "html-only": "It is a web page, with no plain text beside it.",
}
_REPLY = re.compile(r"re\s?:", re.IGNORECASE)
_QUOTATION = re.compile(r"^>|wrote:|^From:|Original Message", re.MULTILINE)
_GREETING = re.compile(r"\A\W*+(?:\w++[ ,]++){1,2}[\w.+-]++@")


def check(incoming: Incoming, site: Site) -> list[Signal]:
    if not (author := incoming.author):
        return []
    message = incoming.message
    facts = (*_of_recipients(incoming, author), *_of_subject(message), *_of_body(message))
    return [Signal(f"{NAME}.{fact}", _DETAILS[fact]) for fact in dict.fromkeys(facts)]


def _of_recipients(incoming: Incoming, author: Author) -> Iterator[str]:
    fields, excerpt = incoming.message.fields, incoming.message.excerpt
    to = fields.get("to", "")[:RAW_FIELD_CHARS].lower()
    is_to_self = author.address and f"<{author.address}>" in to and "," not in to
    if is_to_self or "undisclosed" in to or (to.endswith(";") and "@" not in to):
        yield "undisclosed"
    greeting = excerpt.text[:80] if "@" in excerpt.text[:80] and _GREETING.match(excerpt.text[:80]) else ""
    if "@" in (shown := f"{excerpt.subject} {greeting}") and not author.is_service:
        addresses = {found[0] for found in ADDRESS.finditer(shown.lower())} - {author.address}
        if any(address in to or address in incoming.mailboxes for address in addresses):
            yield "addressed"


def _of_subject(message: Message) -> Iterator[str]:
    fields, subject = message.fields, message.excerpt.subject
    is_threaded = "in-reply-to" in fields or "references" in fields or "auto-submitted" in fields
    if not is_threaded and _REPLY.match(subject) and not _QUOTATION.search(message.excerpt.text):
        yield "fake-reply"
    written = fields.get("subject", "")[:RAW_FIELD_CHARS]
    if (written != subject and disguise_in(decode_words(written))) or disguise_in(subject):
        yield "disguised"
    elif is_styled(subject):
        yield "styled"
    elif subject.isupper() and sum(map(str.isupper, subject)) >= LEAST_SHOUTED:
        yield "shouting"
    if fields.get("x-priority", "").startswith("1") or fields.get("importance", "").lower() == "high":
        yield "urgent"


def _of_body(message: Message) -> Iterator[str]:
    excerpt = message.excerpt
    if not excerpt.text.isascii() and mixed_letters(excerpt.text[:SAMPLE_CHARS]) >= MANY_MIXED:
        yield "disguised"
    if excerpt.markup:
        if message.links and len(excerpt.text) < LITTLE_TEXT:
            yield "little-text"
        if not any(part.startswith("text/plain") for part in excerpt.parts):
            yield "html-only"
