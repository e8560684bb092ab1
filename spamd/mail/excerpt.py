"""The bounded part of a message that is judged: its text, its links and the headers that its sender wrote."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spamd.mail import mime
from spamd.mail.armour import without_armour
from spamd.mail.decoding import decode_words, to_text
from spamd.mail.enclosures import is_body, pictures_in
from spamd.mail.headers import to_lf
from spamd.mail.html import read_html
from spamd.mail.html.workspace import SOURCE_BYTES
from spamd.mail.text import visible

TEXT_CHARS = 6000
RAW_FIELD_CHARS = 2000
FIELD_CHARS = 160
PART_BYTES = 2**20  # read from one text part
TEXT_BYTES = 4 * 2**20  # read from all of them
MAX_TEXTS = 8  # parts whose text is judged
BRIEF_WORDS = 50  # a cover note
STOCK_WORDS = 20  # a stock phrase, such as "Please see the attached file."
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
FIELDS = mime.FieldReader("subject", *_SENDERS_FIELDS, *mime.CONTENT_FIELDS)

_LINK = re.compile(r"://([^\s\"'<>]*+)")


class Excerpt(NamedTuple):
    """Labels store it by field name, so a new field needs a default that is right for old ones."""

    subject: str = ""
    text: str = ""
    headers: Mapping[str, str] = {}
    parts: Sequence[str] = ()  # the media type and file name of each
    links: Sequence[str] = ()  # without their scheme
    hidden: str = ""
    markup: str = ""
    attached: Sequence[str] = ()  # the text of each attachment
    files: Sequence[str] = ()  # the attachments' fingerprints, in hexadecimal
    pictures: Sequence[str] = ()  # those of the pictures that are shown with the text

    def is_brief(self, words: int = BRIEF_WORDS) -> bool:
        return len(self.text.split(None, words)) <= words


def read_excerpt(
    raw: bytes, fields: dict[str, str], body_start: int
) -> tuple[Excerpt, bool, list[mime.Part]]:
    """The excerpt, whether its text holds GTUBE, and the files, which are not read yet."""
    content = _Content()
    content.read(raw, fields, body_start)
    excerpt = Excerpt(
        visible(decode_words(fields.get("subject", "")[:RAW_FIELD_CHARS]), 2 * FIELD_CHARS),
        content.text(),
        {name: decode_words(fields[name][:FIELD_CHARS]) for name in _SENDERS_FIELDS if name in fields},
        [part[:FIELD_CHARS] for part in content.parts[:MAX_LISTED]],
        [link[:FIELD_CHARS] for link in list(dict.fromkeys(content.links))[:MAX_LISTED]],
        content.hidden,
        content.markup.replace("\0", ""),
    )
    return excerpt, content.has_gtube, content.files


class _Content:
    """What the parts of one message hold."""

    def __init__(self) -> None:
        self._texts: list[tuple[bool, bool, str]] = []  # whether it is an attachment, and whether plain
        self.links: list[str] = []
        self.parts: list[str] = []
        self.files: list[mime.Part] = []
        self.hidden = self.markup = ""
        self.has_gtube = False
        self._bytes_left = TEXT_BYTES

    def read(self, raw: bytes, fields: dict[str, str], start: int, depth: int = 0) -> None:
        unshown = []
        for part in mime.walk(raw, fields, start):
            if not part.media_type.startswith("multipart/"):
                self.parts.append(f"{part.media_type} {part.filename}")
            if part.is_shown:
                self._read_part(part, depth)
            else:
                unshown.append(part)
        for part in () if self._texts else unshown:  # for want of any other words
            self._read_part(part, depth)

    def _read_part(self, part: mime.Part, depth: int) -> None:
        is_text = is_body(part)
        if part.filename or not (is_text or part.media_type.startswith("multipart/")):
            self.files.append(part)
        if not is_text or self._bytes_left <= 0:
            return
        data = part.content(limit := SOURCE_BYTES if part.media_type == "text/html" else PART_BYTES)
        self._bytes_left -= min(len(part.body), limit)
        if part.media_type in mime.EMBEDDED and depth < MAX_ENCODED_DEPTH:
            data = to_lf(data)
            self.read(data, *mime.read_attached(data), depth + 1)
        else:
            self._read_text(to_text(data, part.charset), part)

    def _read_text(self, text: str, part: mime.Part) -> None:
        self.has_gtube |= "*" in text and GTUBE in text  # one character is found much faster
        if is_html := part.media_type == "text/html":
            self.files += pictures_in(text) if "data:image/" in text else ()
            page = read_html(text)
            self.links += page.addresses
            self.markup = self.markup or page.markup
            # Hidden text is never judged, even if nothing else is there: it would speak for a picture.
            self.hidden = self.hidden or visible(page.hidden, FIELD_CHARS)
            text = visible(self._without_links(page.text), TEXT_CHARS, keep_layout=True)
        else:
            text = visible(self._without_links(text), TEXT_CHARS, keep_layout=True)
        if text:
            self._texts.append((part.is_attachment, not is_html, text))

    def _without_links(self, text: str) -> str:
        """Links change from one copy of a campaign to the next, so they are kept apart from its words."""
        pieces = _LINK.split(without_armour(text), 200)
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
