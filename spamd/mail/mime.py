"""Finds the headers and parts of a message, in one pass that never fails.

General MIME parsers raise, go quadratic or silently give no text on what spammers send on purpose:
damaged base64, a boundary that never comes, deep nesting, endless headers. Here whatever cannot be
understood is read as text. Line ends must already be LF.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from os.path import commonprefix
from typing import NamedTuple
from urllib.parse import unquote

from spamd.mail.decoding import decode_words, undo_transfer

# Past either of the first two, the rest of the message is read as plain text.
MAX_DELIMITER_LINES = 20_000  # and so parts, at any depth
MAX_HEADER_BYTES = 2 * 2**20  # of the message; and of all its parts together
MAX_NAME_CHARS = 2000  # of a boundary or a file name

EMBEDDED = ("message/rfc822", "message/global")
CONTENT_FIELDS = ("content-type", "content-transfer-encoding", "content-disposition")

_HEADER_LINE = re.compile(rb"[!-9;-~]++[ \t]*+:|[ \t]")
# Mail servers end a message's headers at the first line that is not one. In a part, readers wait for a blank.
_MESSAGE_HEADERS_END = re.compile(rb"\n(?![ \t]|[!-9;-~]++[ \t]*+:)")
_PART_HEADERS_END = re.compile(rb"\n(?=\n|--)")
_MEDIA_TYPE = re.compile(r"(?:\([^)]*+\)\s*+)*([\w.+-]++/[\w.+-]++)")
_PARAMETER = re.compile(r';\s*+([\w-]++)([*\d]*+)\s*+=\s*+(?:"([^"]*+)|([^;\s]*+))')


class FieldReader:
    """Reads the named header fields, and no others."""

    def __init__(self, *names: str) -> None:
        # Grouped by a plain first letter, which the matcher can test without trying each name in turn.
        by_initial = groupby(sorted(names), key=lambda name: name[0])
        any_name = "|".join(
            f"[{initial}{initial.upper()}](?i:{'|'.join(name[1:] for name in group)})"
            for initial, group in by_initial
        )
        self._field = re.compile(rf"\n({any_name})[ \t]*+:([^\n]*+(?:\n[ \t][^\n]*+)*)", re.ASCII)

    def all(self, head: str) -> list[tuple[str, str]]:
        return self._field.findall("\n" + head)

    def first(self, head: str) -> dict[str, str]:
        """The first field of each name, by its lower-case name."""
        return {name.lower(): value.strip() for name, value in reversed(self.all(head))}


_CONTENT = FieldReader(*CONTENT_FIELDS)
_EPILOGUE = {"content-type": "multipart/epilogue"}  # what follows a closing delimiter


class Part(NamedTuple):
    media_type: str
    charset: str
    encoding: str
    filename: str
    is_attachment: bool
    body: memoryview

    def content(self, limit: int) -> bytes:
        """The first `limit` bytes of the body, with the transfer encoding undone."""
        return undo_transfer(bytes(self.body[:limit]), self.encoding)


def split_headers(raw: bytes, start: int = 0) -> tuple[str, int]:
    """The headers of the message that begins at `start`, and the offset of its body."""
    end = start
    if _HEADER_LINE.match(raw, start):
        end = found.end() if (found := _MESSAGE_HEADERS_END.search(raw, start)) else len(raw)
    return _head_and_body(raw, start, end)


def walk(raw: bytes, fields: dict[str, str], start: int) -> Iterator[Part]:
    """Every part of the message with these header fields and its body at `start`, containers too."""
    view, nesting = memoryview(raw), _Nesting(raw)
    while True:
        content_type, disposition = fields.get("content-type", ""), fields.get("content-disposition", "")
        media_type = named[1].lower() if (named := _MEDIA_TYPE.match(content_type)) else "text/plain"
        encoding = fields.get("content-transfer-encoding", "").lower()
        is_encoded = "base64" in encoding or "quoted-printable" in encoding
        if media_type in EMBEDDED and not is_encoded and nesting.may_go_on():
            fields, start = nesting.read_headers(*split_headers(raw, start))
            continue

        parameters = _parameters(content_type)
        is_multipart = media_type.startswith("multipart/")
        if is_multipart and (boundary := parameters.get("boundary", "").rstrip()):
            nesting.enter(boundary.encode()[:MAX_NAME_CHARS])
        end, next_start, closes = nesting.next_delimiter(start)
        if nesting.is_spent or (is_multipart and (closes or end == len(raw))):
            media_type = "text/plain"  # no further part will be found, so its body is all there is to read
        filename = _parameters(disposition).get("filename") or parameters.get("name", "")
        is_attachment = disposition[:10].lower() == "attachment"
        charset, filename = parameters.get("charset", ""), decode_words(filename[:MAX_NAME_CHARS])
        yield Part(media_type, charset, encoding, filename, is_attachment, view[start:end])
        if end == len(raw):
            return
        fields, start = (_EPILOGUE, next_start) if closes else nesting.read_part_headers(next_start)


class _Nesting:
    """The boundaries that are open, and what is left of the limits."""

    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        self._open: list[bytes] = []
        self._counts: dict[bytes, int] = {}
        self._start = b""  # how every delimiter line starts: the longer, the faster it is found
        self._lines_left, self._header_bytes_left = MAX_DELIMITER_LINES, MAX_HEADER_BYTES

    @property
    def is_spent(self) -> bool:
        return self._lines_left < 0 or self._header_bytes_left < 0

    def may_go_on(self) -> bool:
        self._lines_left -= 1
        return not self.is_spent

    def enter(self, boundary: bytes) -> None:
        line = b"\n--" + boundary
        self._start = commonprefix([self._start or line, line]) or b""  # noqa: RUF071
        self._open.append(boundary)
        self._counts[boundary] = self._counts.get(boundary, 0) + 1

    def next_delimiter(self, start: int) -> tuple[int, int, bool]:
        """Where the body at `start` ends, where what follows starts, and whether a multipart closes."""
        end = max(start - 1, 0)
        while self._open and (end := self._raw.find(self._start, end)) >= 0 and self.may_go_on():
            if found := self._delimiter_at(end + 1):
                boundary, closes, next_start = found
                while self._open[-1] != boundary:  # those inside it were never closed
                    self._counts[self._open.pop()] -= 1
                if closes:
                    self._counts[self._open.pop()] -= 1
                return end, next_start, closes
            end += 1
        return len(self._raw), len(self._raw), False

    def read_part_headers(self, start: int) -> tuple[dict[str, str], int]:
        raw, end = self._raw, start
        if _HEADER_LINE.match(raw, start):
            ends = (found.end() for found in _PART_HEADERS_END.finditer(raw, start))
            end = next(
                (at for at in ends if raw[at] == 10 or self._delimiter_at(at) or not self.may_go_on()),
                len(raw),
            )
        return self.read_headers(*_head_and_body(raw, start, end))

    def read_headers(self, head: str, body_start: int) -> tuple[dict[str, str], int]:
        self._header_bytes_left -= len(head)
        return _CONTENT.first(head), body_start

    def _delimiter_at(self, start: int) -> tuple[bytes, bool, int] | None:
        line = self._raw[start + 2 : start + 4 + MAX_NAME_CHARS].partition(b"\n")[0]
        name, next_start = line.rstrip(), min(start + 3 + len(line), len(self._raw))
        if self._counts.get(name):
            return name, False, next_start
        return (name[:-2], True, next_start) if name.endswith(b"--") and self._counts.get(name[:-2]) else None


def _head_and_body(raw: bytes, start: int, end: int) -> tuple[str, int]:
    head = raw[start : min(end, start + MAX_HEADER_BYTES)].decode("utf-8", "replace")
    return head, end + raw.startswith(b"\n", end)


def _parameters(value: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, section, quoted, bare in _PARAMETER.findall(value):
        name, text = name.lower(), quoted or bare
        if section.endswith("*"):  # RFC 2231
            text = unquote(text.rpartition("'")[2])
        is_continued = section.strip("*0")
        found[name] = found.get(name, "")[:MAX_NAME_CHARS] + text if is_continued else found.get(name, text)
    return found
