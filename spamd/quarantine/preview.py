"""A held message as plain text. Nothing in it is rendered, fetched or made a link."""

import re
import unicodedata
from typing import NamedTuple

from spamd.checks.recall import read_stored
from spamd.mail import mime
from spamd.mail.decoding import to_text
from spamd.mail.domains import host_of
from spamd.mail.enclosures import is_body
from spamd.mail.headers import to_lf
from spamd.mail.html import read_html
from spamd.mail.html.workspace import SOURCE_BYTES
from spamd.mail.message import read_head
from spamd.mail.text import printable

TEXT_CHARS = 20_000
MAX_LISTED = 50  # links, and attachments
TARGET_CHARS = 300

_WRITTEN_LINK = re.compile(r"\b(?:https?|ftp)://[^\s\"<>]*[^\s\"'<>.,;:!?)\]]", re.IGNORECASE)
_WEB_ADDRESS = re.compile(r"(?:https?:|ftp:|[/\\]{2})(.*)", re.IGNORECASE)
_BLANK_LINES = re.compile(r"\n{3,}")


class Link(NamedTuple):
    target: str
    host: str  # that a browser would ask; empty if it is no web address
    text: str  # that is shown in its place


class Preview(NamedTuple):
    text: str
    is_cut: bool  # the text goes on
    links: list[Link]
    more_links: int  # than are listed
    attachments: list[str]
    more_attachments: int
    attached_text: list[str]  # how each starts, as far as it could be read


def preview(raw: bytes) -> Preview:
    message = read_stored(raw)
    whole, _, start = read_head(raw)
    parts = [part for part in mime.walk(whole, message.fields, start) if part.is_shown]
    text, is_cut, links = _body([part for part in parts if _is_text(part)])
    files = (
        part for part in parts if part.filename or not (_is_text(part) or "multipart/" in part.media_type)
    )
    names = [printable(part.filename or f"(unnamed {part.media_type})") for part in files]
    return Preview(
        text,
        is_cut,
        [_link(*link) for link in links[:MAX_LISTED]],
        len(links[MAX_LISTED:]),
        names[:MAX_LISTED],
        len(names[MAX_LISTED:]),
        [_legible(one[:TEXT_CHARS]) for one in message.excerpt.attached],
    )


def _is_text(part: mime.Part) -> bool:
    return is_body(part) and part.media_type not in mime.EMBEDDED


def _body(parts: list[mime.Part]) -> tuple[str, bool, list[tuple[str, str]]]:
    """The text, whether it was cut, and each link once."""
    texts, links, bytes_left = [], {}, SOURCE_BYTES
    for part in parts:
        text = to_text(to_lf(part.content(bytes_left)), part.charset)
        if part.media_type == "text/html":
            page = read_html(text)
            text, found = page.text.replace("\n", "\n\n"), page.links
        else:
            found = [(target, "") for target in _WRITTEN_LINK.findall(text)]
        texts.append(text)
        links.update(dict.fromkeys(found))
        if (bytes_left := bytes_left - len(part.body)) < 0:
            break
    lines = (line.rstrip() for line in "\n\n".join(texts).splitlines())
    whole = _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip("\n")
    return _legible(whole[:TEXT_CHARS]), len(whole) > TEXT_CHARS or bytes_left < 0, [*links]


def _link(target: str, text: str) -> Link:
    address = _WEB_ADDRESS.match(target)
    shown = printable(target, TARGET_CHARS) + "…" * (len(target) > TARGET_CHARS)
    return Link(shown, host_of(address[1]) if address else "", _legible(text))


def _legible(text: str) -> str:
    """Without the characters that show as nothing, or that turn the text around."""
    shown = "".join(char for char in text.expandtabs() if unicodedata.category(char) != "Cf")
    return "\n".join(printable(line, len(line)) for line in shown.splitlines())
