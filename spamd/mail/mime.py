"""Finds the headers and parts of a message, in one pass that never fails.

General MIME parsers raise, go quadratic or silently give no text on what spammers send on purpose:
damaged base64, a boundary that never comes, deep nesting, endless headers. Here whatever cannot be
understood is read as text. Line ends must already be LF.
"""

import re
from functools import lru_cache
from itertools import groupby, islice
from os.path import commonprefix
from typing import NamedTuple

from spamd.mail.alternatives import Place, choose
from spamd.mail.decoding import META_BYTES, decode_raw, decode_words, named_charset, undo_transfer
from spamd.mail.structured import MAX_VALUE_CHARS, parameters, without_comments

# Past either of the first two, the rest of the message is read as plain text.
MAX_DELIMITER_LINES = 20_000  # and so parts, at any depth
MAX_HEADER_BYTES = 2 * 2**20  # of the message; and of all its parts together
MAX_NAMES = 8  # of one part

EMBEDDED = ("message/rfc822", "message/global")
CONTENT_FIELDS = ("content-type", "content-transfer-encoding", "content-disposition")

_ENCODINGS = ("base64", "quoted-printable")
_HEADER_LINE = re.compile(rb"[!-9;-~]++[ \t]*+:|[ \t]")
# Mail servers end a message's headers at the first line that is not one. In a part, readers wait for a blank.
_MESSAGE_HEADERS_END = re.compile(rb"\n(?![ \t])(?![!-9;-~]++[ \t]*+:)")
_PART_HEADERS_END = re.compile(rb"\n(?=\n|--)")
_MBOX_LINE = re.compile(rb">?From (?![ \t]*+:)[^\n]*+\n(?=[!-9;-~]++[ \t]*+:)")
_MEDIA_TYPE = re.compile(r"\s*+([\w.+-]++)\s*+/\s*+([\w.+-]++)")
_WRITTEN_NAME = re.compile(r'(?i);\s*+(?:file)?name\s*+=\s*+(?:"((?>(?:[^"\\]++|\\.)*))|([^;]*+))')
_FIRST_WORD = re.compile(r"[\w-]++")


class FieldReader:
    """Reads the named header fields, and no others."""

    def __init__(self, *names: str) -> None:
        # Grouped by a plain first letter, which the matcher can test without trying each name in turn.
        by_initial = groupby(sorted(names), key=lambda name: name[0])
        any_name = "|".join(
            f"[{initial}{initial.upper()}](?i:{'|'.join(name[1:] for name in group)})"
            for initial, group in by_initial
        )
        self._field = re.compile(rf"\n(?![ \t])({any_name})[ \t]*+:([^\n]*+(?:\n[ \t][^\n]*+)*)", re.ASCII)

    def all(self, head: str) -> list[tuple[str, str]]:
        return self._field.findall("\n" + head)

    def first(self, head: str) -> dict[str, str]:
        """The first field of each name, by its lower-case name."""
        return {name.lower(): value.strip() for name, value in reversed(self.all(head))}


_CONTENT = FieldReader(*CONTENT_FIELDS)
_USUAL_CHARS = 200  # most mail, and most parts, say one of a few short things


class Part(NamedTuple):
    media_type: str
    charset: str
    encoding: str
    filename: str
    is_attachment: bool
    body: memoryview
    is_shown: bool = True  # or offered as a file. Not so a losing alternative, or what follows the last part
    aliases: tuple[str, ...] = ()  # what other readers may take its file name to be

    def content(self, limit: int) -> bytes:
        """The first `limit` bytes of the body, with the transfer encoding undone."""
        if len(self.body) > limit and self.encoding == "base64":  # blank lines must not use up the limit
            return undo_transfer(bytes(self.body).translate(None, b" \t\n")[:limit], self.encoding)
        return undo_transfer(bytes(self.body[:limit]), self.encoding)


def split_headers(raw: bytes, start: int = 0, errors: str = "replace") -> tuple[str, int]:
    """The headers of the message that begins at `start`, read as UTF-8, and the offset of its body."""
    end = start
    if _HEADER_LINE.match(raw, start):
        end = found.end() if (found := _MESSAGE_HEADERS_END.search(raw, start)) else len(raw)
    return _head_and_body(raw, start, end, errors)


def is_utf8(head: str) -> bool:
    return "\ufffd" not in head and "\x1b" not in head


def legacy_fields(reader: FieldReader, raw: bytes, start: int = 0) -> dict[str, str]:
    """For headers that are not UTF-8. The content fields keep their bytes, escaped, for `walk`."""
    head, body_start = split_headers(raw, start, "surrogateescape")
    fields = reader.first(head)
    charset = parameters(fields.get("content-type", "")).get("charset")
    charset = charset or named_charset(raw[body_start : body_start + META_BYTES])
    return {
        name: text if name in CONTENT_FIELDS else decode_raw(text, charset) for name, text in fields.items()
    }


def read_attached(raw: bytes, start: int = 0) -> tuple[dict[str, str], int]:
    """The content fields of a message inside another, and the offset of its body."""
    head, body_start = _Nesting(raw).read_message_headers(start)
    return _CONTENT.first(head), body_start


def walk(raw: bytes, fields: dict[str, str], start: int) -> list[Part]:
    """Every part of the message with these header fields and its body at `start`, containers too."""
    view, content = memoryview(raw), _content(fields)
    if not content.has_parts:
        return [content.part(content.media_type, view[start:])]
    nesting = _Nesting(raw)
    parts: list[Part] = []
    places: list[Place] = []
    is_embedded = False
    while True:
        parent, media_type = nesting.parent, content.media_type
        if parent >= 0 and places[parent].media_type == "multipart/digest":
            is_untyped = not (is_embedded or content.is_typed)
            media_type = EMBEDDED[0] if is_untyped else media_type
        is_in_plain_sight = content.encoding not in _ENCODINGS and not content.is_attachment
        if media_type in EMBEDDED and is_in_plain_sight and nesting.may_go_on():
            head, start = nesting.read_message_headers(start)
            content, is_embedded = _content_in(head), True
            continue

        is_multipart = media_type.startswith("multipart/")
        if is_multipart and content.boundary:
            nesting.enter(content.boundary, len(parts))
        end, next_start, closes = nesting.next_delimiter(start)
        # If no further part will be found, its body is all there is to read.
        is_rest = nesting.is_spent or (is_multipart and (closes or end == len(raw)))
        is_shown = content is not _EPILOGUE or nesting.is_spent
        parts.append(content.part("text/plain" if is_rest else media_type, view[start:end], is_shown))
        places.append(Place(parent, media_type, is_rest or is_embedded or content.is_attachment))
        if end == len(raw):
            return _with_alternatives_chosen(parts, places)
        is_embedded = False
        if closes:
            content, start = _EPILOGUE, next_start
        else:
            head, start = nesting.read_part_headers(next_start)
            content = _content_in(head)


class _Content(NamedTuple):
    """What a part's content fields say."""

    media_type: str
    charset: str
    encoding: str
    filename: str
    is_attachment: bool
    boundary: bytes
    has_parts: bool
    aliases: tuple[str, ...]
    is_typed: bool

    def part(self, media_type: str, body: memoryview, is_shown: bool = True) -> Part:
        _, charset, encoding, filename, is_attachment, _, _, aliases, _ = self
        return Part(media_type, charset, encoding, filename, is_attachment, body, is_shown, aliases)


def _content_in(head: str) -> _Content:
    return _in_usual_head(head) if len(head) < _USUAL_CHARS else _content(_CONTENT.first(head))


@lru_cache(128)
def _in_usual_head(head: str) -> _Content:
    return _content(_CONTENT.first(head))


def _content(fields: dict[str, str]) -> _Content:
    content_type = fields.get("content-type")
    encoding, disposition = fields.get("content-transfer-encoding", ""), fields.get("content-disposition", "")
    is_short = len(content_type or "") + len(encoding) + len(disposition) < _USUAL_CHARS
    return (_usual_content if is_short else _read_content)(content_type, encoding, disposition)


def _read_content(written_type: str | None, encoding: str, disposition: str) -> _Content:
    content_type = written_type or ""
    found = _MEDIA_TYPE.match(content_type) or _MEDIA_TYPE.match(without_comments(content_type))
    media_type = f"{found[1]}/{found[2]}".lower() if found else "text/plain"
    named = parameters(content_type)
    charset = named.get("charset", "")
    names = [parameters(disposition).get("filename", ""), named.get("name", "")]
    filename, *aliases = _file_names(names, f"{disposition};{content_type}", charset) or [""]
    return _Content(
        media_type,
        charset,
        _first_word(encoding),
        filename,
        _first_word(disposition) == "attachment",
        named.get("boundary", "").rstrip().encode(errors="surrogateescape")[:MAX_VALUE_CHARS],
        media_type.startswith(("multipart/", "message/")),
        tuple(aliases),
        written_type is not None,
    )


def _file_names(names: list[str], fields: str, charset: str) -> list[str]:
    """Readers differ on which field or repeat counts, and on where a name without quotes ends."""
    if not any(names):
        return []
    for written in islice(_WRITTEN_NAME.finditer(fields.replace("\n", "")), MAX_NAMES):
        names.append((written[1] or written[2] or "")[-MAX_VALUE_CHARS:])
    decoded = (decode_words(decode_raw(name, charset)) for name in dict.fromkeys(names) if name)
    return list(dict.fromkeys(decoded))


def _first_word(value: str) -> str:
    word = value and _FIRST_WORD.search(without_comments(value))
    return word[0].lower() if word else ""


_usual_content = lru_cache(128)(_read_content)
_EPILOGUE = _read_content("multipart/epilogue", "", "")  # what follows a closing delimiter


def _with_alternatives_chosen(parts: list[Part], places: list[Place]) -> list[Part]:
    losers, doubtful = choose(places, lambda number: _is_blank(parts[number]))
    for number in losers:
        part = parts[number]
        # Readers still offer a file or an invitation that they do not show.
        is_text = part.media_type.startswith(("text/", "multipart/")) and part.media_type != "text/calendar"
        is_offered = bool(part.filename) or not is_text
        parts[number] = part._replace(is_attachment=is_offered, is_shown=is_offered)
    for number in doubtful:
        parts[number] = parts[number]._replace(is_attachment=True)
    return parts


def _is_blank(part: Part) -> bool:
    start = undo_transfer(bytes(part.body[:100]), part.encoding)
    return not start.strip() and not part.content(len(part.body)).strip()


class _Nesting:
    """The boundaries that are open, and what is left of the limits."""

    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        self._open: list[tuple[bytes, int]] = []  # each with the number of its multipart
        self._counts: dict[bytes, int] = {}
        self._start = b""  # how every delimiter line starts: the longer, the faster it is found
        self._lines_left, self._header_bytes_left = MAX_DELIMITER_LINES, MAX_HEADER_BYTES

    @property
    def is_spent(self) -> bool:
        return self._lines_left < 0 or self._header_bytes_left < 0

    @property
    def parent(self) -> int:
        return self._open[-1][1] if self._open else -1

    def may_go_on(self) -> bool:
        self._lines_left -= 1
        return not self.is_spent

    def enter(self, boundary: bytes, number: int) -> None:
        line = b"\n--" + boundary
        self._start = (commonprefix([self._start, line]) or b"") if self._start else line  # noqa: RUF071
        self._open.append((boundary, number))
        self._counts[boundary] = self._counts.get(boundary, 0) + 1

    def next_delimiter(self, start: int) -> tuple[int, int, bool]:
        """Where the body at `start` ends, where what follows starts, and whether a multipart closes."""
        end = max(start - 1, 0)
        while self._open and (end := self._raw.find(self._start, end)) >= 0 and self.may_go_on():
            if found := self._delimiter_at(end + 1):
                boundary, closes, next_start = found
                while self._open[-1][0] != boundary:  # those inside it were never closed
                    self._counts[self._open.pop()[0]] -= 1
                if closes:
                    self._counts[self._open.pop()[0]] -= 1
                return end, next_start, closes
            end += 1
        return len(self._raw), len(self._raw), False

    def read_part_headers(self, start: int) -> tuple[str, int]:
        raw = self._raw
        start = end = self._after_mbox_line(start)
        if _HEADER_LINE.match(raw, start):
            for found in _PART_HEADERS_END.finditer(raw, start):
                if raw[end := found.end()] == 10 or self._delimiter_at(end) or not self.may_go_on():
                    break
            else:
                end = len(raw)
        return self._counted(*_head_and_body(raw, start, end, "surrogateescape"))

    def read_message_headers(self, start: int) -> tuple[str, int]:
        return self._counted(*split_headers(self._raw, self._after_mbox_line(start), "surrogateescape"))

    def _after_mbox_line(self, start: int) -> int:
        return line.end() if (line := _MBOX_LINE.match(self._raw, start)) else start

    def _counted(self, head: str, body_start: int) -> tuple[str, int]:
        self._header_bytes_left -= len(head)
        return head, body_start

    def _delimiter_at(self, start: int) -> tuple[bytes, bool, int] | None:
        line = self._raw[start + 2 : start + 4 + MAX_VALUE_CHARS].partition(b"\n")[0]
        name, next_start = line.rstrip(), min(start + 3 + len(line), len(self._raw))
        if self._counts.get(name):
            return name, False, next_start
        return (name[:-2], True, next_start) if name.endswith(b"--") and self._counts.get(name[:-2]) else None


def _head_and_body(raw: bytes, start: int, end: int, errors: str) -> tuple[str, int]:
    head = raw[start : min(end, start + MAX_HEADER_BYTES)].decode("utf-8", errors)
    return head, end + raw.startswith(b"\n", end)
