"""A message as the filter sees it: a bounded excerpt of what the sender wrote, and an identity.

Both are the same for the copy that was scanned and the copy that was delivered, and whatever the
transfer encoding, character set or line ends. Reading never fails, whatever the bytes.
"""

import hashlib
import re
from typing import NamedTuple, Self

import zstandard

from spamd.mail import mime
from spamd.mail.headers import PREAMBLE, to_lf
from spamd.mail.html import read_html
from spamd.mail.text import printable, visible

TEXT_CHARS = 6000
FIELD_CHARS = 160
MARKUP_CHARS = 1000
PART_BYTES = 2**20  # read from one text part
TEXT_BYTES = 4 * 2**20  # read from all of them
MAX_LISTED = 10  # links, and parts
MAX_ENCODED_DEPTH = 3  # messages attached in base64, one inside the other
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

# Only headers that the sender's side writes. Any other may have been added by a hop, a mailbox or
# a filter, and then the model would learn that `Delivered-To` means spam.
_SENDERS_FIELDS = """
    from to cc reply-to sender date message-id in-reply-to references organization mime-version
    x-mailer user-agent x-mimeole x-priority x-msmail-priority importance thread-index content-language
    list-id list-unsubscribe mailing-list precedence errors-to feedback-id auto-submitted
""".split()  # noqa: SIM905
_FIELD_NAMES = [(name, name.replace("-", "")) for name in _SENDERS_FIELDS]
_READER = mime.FieldReader("subject", *_SENDERS_FIELDS, *mime.CONTENT_FIELDS)

_LINK = re.compile(r"://([^\s\"'<>]*+)")
_NOT_PART_OF_IDENTITY = b" \t\n>\0"  # an mbox adds ">" to some lines
_DISPLAY_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"?|\([^()]*+\)')
_ADDRESS = re.compile(r"(?<![^\s<,;:])[^\s<>@,;:]++@[^\s<>@,;]++")


class Excerpt(NamedTuple):
    """All that the tokenizer reads. It is kept with each label, so that a rebuild can read it again."""

    subject: str
    text: str
    fields: str  # lines of "name value": headers, links, parts and hidden text
    markup: str

    def pack(self) -> bytes:
        return zstandard.compress("\0".join(self).encode(errors="replace"), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls(*zstandard.decompress(packed).decode().split("\0"))


class Message(NamedTuple):
    excerpt: Excerpt
    fields: dict[str, str]
    head: str
    body: memoryview
    is_gtube: bool

    @property
    def subject(self) -> str:
        return printable(self.excerpt.subject)

    @property
    def message_id(self) -> str:
        return printable(self.fields.get("message-id", ""))

    @property
    def sender(self) -> str:
        """The address in From, in lower case; empty if there is none."""
        value = self.fields.get("from", "")
        if '"' in value or "(" in value:
            value = _DISPLAY_TEXT.sub(" ", value)
        address = _ADDRESS.search(value, max(value.rfind("<"), 0))
        return printable(address.group().lower()) if address else ""

    @property
    def identity(self) -> str:
        """Names the message wherever it is met. A spammer picks the Message-ID, so that is not enough."""
        named = (self.fields.get(name, "") for name in ("from", "date", "subject", "message-id"))
        digest = hashlib.sha256("\1".join((*named, "")).encode().translate(None, _NOT_PART_OF_IDENTITY))
        digest.update(bytes(self.body).translate(None, _NOT_PART_OF_IDENTITY))
        return digest.hexdigest()[:32]


def read_message(raw: bytes) -> Message:
    preamble = PREAMBLE.match(raw)
    raw = to_lf(raw[preamble.end() if preamble else 0 :])
    head, body_start = mime.split_headers(raw)
    fields = _READER.first(head)
    content = _Content()
    content.read(raw, fields, body_start)

    lines = [f"{short} {fields[name][:FIELD_CHARS]}" for name, short in _FIELD_NAMES if name in fields]
    lines += [f"part {part[:FIELD_CHARS]}" for part in content.parts[:MAX_LISTED]]
    lines += [f"link {link[:FIELD_CHARS]}" for link in list(dict.fromkeys(content.links))[:MAX_LISTED]]
    lines += [f"hidden {content.hidden}"] if content.hidden else []
    excerpt = Excerpt(
        visible(mime.decode_words(fields.get("subject", "")), 2 * FIELD_CHARS),
        content.text(),
        mime.decode_words("\0".join(lines)).replace("\n", " ").replace("\0", "\n"),
        content.markup.replace("\0", ""),
    )
    return Message(excerpt, fields, head, memoryview(raw)[body_start:], content.is_gtube)


class _Content:
    """What the parts of one message hold."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.links: list[str] = []
        self.parts: list[str] = []
        self.hidden = self.markup = ""
        self.is_gtube = False
        self._pages = 0
        self._bytes_left = TEXT_BYTES

    def read(self, raw: bytes, fields: dict[str, str], start: int, depth: int = 0) -> None:
        for part in mime.walk(raw, fields, start):
            kind = part.media_type.partition("/")[0]
            if kind != "multipart":
                self.parts.append(f"{part.media_type} {part.filename}")
            if kind not in ("text", "message") or self._bytes_left <= 0:
                continue
            data = part.content(PART_BYTES)
            self._bytes_left -= min(len(part.body), PART_BYTES)
            if part.media_type in mime.EMBEDDED and depth < MAX_ENCODED_DEPTH:
                data = to_lf(data)
                head, body_start = mime.split_headers(data)
                self.read(data, _READER.first(head), body_start, depth + 1)
            else:
                self._read_text(mime.to_text(data, part.charset), part.media_type == "text/html")

    def _read_text(self, text: str, is_html: bool) -> None:
        self.is_gtube |= GTUBE in text
        if is_html:
            page = read_html(text)
            self.links += _LINK.split(page.markup, MAX_LISTED)[1::2]
            self.markup = self.markup or page.markup[:MARKUP_CHARS]
            self.hidden = self.hidden or visible(page.hidden, FIELD_CHARS)
            text = page.text if page.text.strip() else page.hidden
        if "://" in text:
            # Links change from one copy of a campaign to the next, so they are kept apart from its words.
            pieces = _LINK.split(text, 200)
            self.links += pieces[1::2]
            text = " ".join(pieces[::2])
        if text := visible(text, TEXT_CHARS, keep_layout=not is_html):
            # The reader is shown the HTML; a plain alternative may say anything.
            self.texts.insert(self._pages if is_html else len(self.texts), text)
            self._pages += is_html

    def text(self) -> str:
        """The parts' texts, sharing the room so that none can crowd out the others."""
        kept, room = [], TEXT_CHARS
        for place, text in enumerate(self.texts):
            kept.append(text[: room // min(len(self.texts) - place, 4)])
            room -= len(kept[-1]) + 1
            if room <= 0:
                break
        return " ".join(kept)
