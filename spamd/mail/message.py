"""A message as the filter sees it: a bounded excerpt of what the sender wrote, and an identity.

Both are the same for the copy that was scanned and the copy that was delivered, and whatever the
transfer encoding, character set or line ends. Reading never fails, whatever the bytes.
"""

import hashlib
import re
from itertools import islice
from typing import NamedTuple, Self

import zstandard

from spamd.mail import mime
from spamd.mail.decoding import decode_words, to_text
from spamd.mail.headers import PREAMBLE, to_lf
from spamd.mail.html import read_html
from spamd.mail.text import printable, visible

TEXT_CHARS = 6000
RAW_FIELD_CHARS = 2000
FIELD_CHARS = 160
MARKUP_CHARS = 1000
PART_BYTES = 2**20  # read from one text part
TEXT_BYTES = 4 * 2**20  # read from all of them
MAX_TEXTS = 8  # parts whose text is judged
MAX_LISTED = 10  # links, and parts
MAX_ENCODED_DEPTH = 3  # messages attached in base64, one inside the other
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

# Only headers that the sender's side writes. Any other may have been added by a hop, a mailbox or
# a filter, and then the model would learn that `Delivered-To` means spam.
_SENDERS_FIELDS = """
    from to cc reply-to sender date message-id in-reply-to references organization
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
        value = self.fields.get("from", "")[-RAW_FIELD_CHARS:]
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
        visible(decode_words(fields.get("subject", "")[:RAW_FIELD_CHARS]), 2 * FIELD_CHARS),
        content.text(),
        decode_words("\0".join(lines)).replace("\n", " ").replace("\0", "\n"),
        content.markup.replace("\0", ""),
    )
    return Message(excerpt, fields, head, memoryview(raw)[body_start:], content.is_gtube)


class _Content:
    """What the parts of one message hold."""

    def __init__(self) -> None:
        self._texts: list[tuple[bool, bool, str]] = []  # whether it is an attachment, and whether plain
        self.links: list[str] = []
        self.parts: list[str] = []
        self.hidden = self.markup = ""
        self.is_gtube = False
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
                self._read_text(to_text(data, part.charset), part)

    def _read_text(self, text: str, part: mime.Part) -> None:
        self.is_gtube |= "*" in text and GTUBE in text  # one character is found much faster
        if is_html := part.media_type == "text/html":
            page = read_html(text)
            self.links += [link[1] for link in islice(_LINK.finditer(page.markup), MAX_LISTED)]
            self.markup = self.markup or page.markup[:MARKUP_CHARS]
            text = visible(self._without_links(page.text), TEXT_CHARS)
            if hidden := visible(page.hidden, TEXT_CHARS // 3):
                # Some of it follows the text, in case it is shown after all; too little to pad it out.
                text = f"{text} {hidden[: max(len(text) // 3, 400 - len(text))]}".strip()[:TEXT_CHARS]
                self.hidden = self.hidden or hidden[:FIELD_CHARS]
        else:
            text = visible(self._without_links(text), TEXT_CHARS, keep_layout=True)
        if text:
            self._texts.append((part.is_attachment, not is_html, text))

    def _without_links(self, text: str) -> str:
        """Links change from one copy of a campaign to the next, so they are kept apart from its words."""
        pieces = _LINK.split(text, 200)
        self.links += pieces[1::2]
        return " ".join(pieces[::2])

    def text(self) -> str:
        """Inline parts before attachments, and HTML, which the reader is shown, before a plain alternative.

        The parts share the room. Of very many the first and last are taken: the last alternative is shown.
        """
        if len(self._texts) < 2:
            return self._texts[0][2] if self._texts else ""
        inline = [part for part in self._texts if not part[0]]
        inline[MAX_TEXTS // 2 : -MAX_TEXTS // 2] = []
        parts = sorted(inline, key=lambda part: part[1]) + [part for part in self._texts if part[0]]
        kept, room = [], TEXT_CHARS
        for left, (*_, text) in zip(range(min(len(parts), MAX_TEXTS), 0, -1), parts, strict=False):
            kept.append(text[: room // left])
            room -= len(kept[-1]) + 1
        return " ".join(kept)
