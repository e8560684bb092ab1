"""The bounded part of a message that is judged: its text, its links and the headers that its sender wrote."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spamd.mail import mime
from spamd.mail.armour import without_armour
from spamd.mail.decoding import decode_words, to_text, to_utf8
from spamd.mail.enclosures import is_body, pictures_in
from spamd.mail.headers import to_lf
from spamd.mail.html import read_utf8
from spamd.mail.html.workspace import SOURCE_BYTES
from spamd.mail.text import visible

TEXT_CHARS = 6000  # judged as a whole
SEARCHED_CHARS = 2**20  # searched for a lure among padding
RAW_FIELD_CHARS = 2000
FIELD_CHARS = 160
PART_BYTES = 2**20  # read from one text part
TEXT_BYTES = 4 * 2**20  # read from all of them
LEAST_PART_BYTES = 4096  # and after that, from each
MAX_TEXTS = 8  # parts whose text is judged
BRIEF_WORDS = 50  # a cover note
STOCK_WORDS = 20  # a stock phrase, such as "Please see the attached file."
MAX_LISTED = 10  # links, and parts
MAX_CHECKED = 30  # links that the checks look at
MAX_ENCODED_DEPTH = 3  # messages attached in base64, one inside the other
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

# Only headers that the sender's side writes. Any other may have been added by a hop, a mailbox or
# a filter, and then the model would learn that `Delivered-To` means spam.
_SENDERS_FIELDS = """
    from to cc reply-to sender date message-id in-reply-to references organization
    x-mailer user-agent x-mimeole x-priority x-msmail-priority importance thread-index content-language
    list-id list-unsubscribe mailing-list precedence errors-to feedback-id auto-submitted
""".split()  # noqa: SIM905
FIELDS = mime.FieldReader("subject", "list-post", *_SENDERS_FIELDS, *mime.CONTENT_FIELDS)

_LINK = re.compile(r"://([^\s\"'<>\u2800\u3164]*+)")  # the last two are shown as spaces


Link = tuple[str, str]  # its target, and the text that is shown in its place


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
    link_texts: Sequence[Sequence[str]] = ()  # the target of each link, with the text that is shown for it
    uncut: str = ""  # all its text, attachments too and not yet cleaned, if the above have no room for it
    is_open_list: bool = True  # others may post to its list, if it has one

    def is_brief(self, words: int = BRIEF_WORDS) -> bool:
        return len(self.text.split(None, words)) <= words

    def whole_text(self, limit: int = SEARCHED_CHARS) -> str:
        """Of more than `limit` characters, the start and the end."""
        text = self.uncut
        if len(text) > limit:
            text = f"{text[: limit // 2 - 1]} {text[-limit // 2 :]}"
        return visible(text, limit, keep_layout=True) or " ".join([self.text, *self.attached])


def read_excerpt(
    raw: bytes, fields: dict[str, str], body_start: int
) -> tuple[Excerpt, bool, list[mime.Part], list[Link]]:
    """The excerpt, whether its text holds GTUBE, its files, which are not read yet, and its links."""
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
        attached=content.unshown[:MAX_TEXTS],
        link_texts=[(to[:FIELD_CHARS], text[:FIELD_CHARS]) for to, text in content.link_texts[:MAX_LISTED]],
        uncut=content.uncut(),
        is_open_list=not fields.get("list-post", "no").lower().startswith("no")
        or not fields.keys().isdisjoint(
            ("mailing-list", "sender", "errors-to")
        ),  # as older list servers show it
    )
    return excerpt, content.has_gtube, content.files, content.clickable[:MAX_CHECKED]


def take_links(text: str) -> tuple[str, list[str]]:
    """Its words, and its links, which change from one copy of a campaign to the next."""
    pieces = _LINK.split(without_armour(text), 200)
    return " ".join(pieces[::2]), pieces[1::2]


class _Content:
    """What the parts of one message hold."""

    def __init__(self) -> None:
        self._texts: list[tuple[bool, str]] = []  # each with whether it is plain
        self._uncut: list[str] = []
        self.unshown: list[str] = []
        self.links: list[str] = []
        self.link_texts: list[tuple[str, str]] = []
        self.clickable: list[Link] = []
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
        if not self._texts:  # as of a picture with a plain alternative: it may condemn, but never vouch
            for part in unshown:
                self._read_part(part, depth)
            self.unshown += [self.text()] if self._texts else []
            self._texts, self._uncut = [], []

    def _read_part(self, part: mime.Part, depth: int) -> None:
        is_text = is_body(part)
        if part.filename or not (is_text or part.media_type.startswith("multipart/")):
            self.files.append(part)
        if not is_text:
            return
        limit = SOURCE_BYTES if part.media_type == "text/html" else PART_BYTES
        data = part.content(limit := limit if self._bytes_left > 0 else LEAST_PART_BYTES)
        self._bytes_left -= min(len(part.body), limit)
        if part.media_type in mime.EMBEDDED and depth < MAX_ENCODED_DEPTH:
            data = to_lf(data)
            self.read(data, *mime.read_attached(data), depth + 1)
        elif part.media_type == "text/html":
            self._read_html(to_utf8(data, part.charset))
        else:
            text = to_text(data, part.charset)
            self.has_gtube |= "*" in text and GTUBE in text  # one character is found much faster
            self._read_text(text, is_plain=True)

    def _read_html(self, source: bytes) -> None:
        self.has_gtube |= b"*" in source and GTUBE.encode() in source
        self.files += pictures_in(source) if b"data:image/" in source else ()
        page = read_utf8(source)
        shown = [link for link in page.links if link[1]][:MAX_LISTED]
        self.links += [target.partition("://")[2] for target, _ in shown if "://" in target] + page.addresses
        self.markup = self.markup or page.markup
        # Hidden text is one small feature, even if nothing is shown: it would speak for a picture.
        self.hidden = self.hidden or visible(page.hidden, FIELD_CHARS)
        self.link_texts += shown
        self.clickable += page.links[:MAX_CHECKED]
        self._read_text(page.text, is_plain=False)

    def _read_text(self, text: str, *, is_plain: bool) -> None:
        uncut, links = take_links(text)
        self.links += links
        if links and is_plain:
            self.clickable += [(f"//{link}", "") for link in links[:MAX_CHECKED]]
        if text := visible(uncut, TEXT_CHARS, keep_layout=True):
            self._uncut.append(uncut)
            self._texts.append((is_plain, text))

    def uncut(self) -> str:
        """Empty if `text` has room for every part."""
        longest = max(map(len, self._uncut), default=0)
        has_room = longest * len(self._uncut) <= TEXT_CHARS and len(self._uncut) <= MAX_TEXTS
        return "" if has_room else "\n".join(self._uncut)

    def text(self) -> str:
        """HTML before plain text. The parts share the room, and of very many the first and last are taken."""
        if len(self._texts) < 2:
            return self._texts[0][1] if self._texts else ""
        parts = self._texts.copy()
        parts[MAX_TEXTS // 2 : -MAX_TEXTS // 2] = []
        kept, room = [], TEXT_CHARS
        for place, (_, text) in enumerate(sorted(parts, key=lambda part: part[0])):
            kept.append(text[: room // (len(parts) - place)])
            room -= len(kept[-1]) + 1
        return "\n".join(kept)
