"""Finds the parts of a message, in one pass that never fails.

General MIME parsers raise, go quadratic or silently give no text on what spammers send on purpose:
damaged base64, a boundary that never comes, deep nesting, endless headers. Here whatever cannot be
understood is read as text. Line ends must already be LF.
"""

import binascii
import encodings.aliases
import re
from collections.abc import Iterator
from itertools import groupby
from os.path import commonprefix
from typing import NamedTuple
from urllib.parse import unquote

MAX_DELIMITER_LINES = 20_000  # and so parts, at any depth; what follows is read as plain text
MAX_HEADER_BYTES = 2 * 2**20
MAX_FIELD_CHARS = 2000

_HEADER_LINE = re.compile(rb"[!-9;-~]++[ \t]*+:|[ \t]")
# Mail servers end the headers at the first line that is not one; within a part, readers wait for a blank.
_MESSAGE_HEADERS_END = re.compile(rb"\n(?![ \t]|[!-9;-~]++[ \t]*+:)")
_PART_HEADERS_END = re.compile(rb"\n(?=\n|--)")
_LONGEST_LINE = 998
_BROKEN_LINE = re.compile(rb"\n (?<=[^\n]{%d}\n )" % _LONGEST_LINE)
_PARAMETER = re.compile(r';\s*+([\w-]++)([*\d]*+)\s*+=\s*+(?:"([^"]*+)|([^;\s]*+))')
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+")
_ENCODED_WORD = re.compile(r"=\?([\w.:-]+)[^?\s]*+\?([bq])\?([^?]*+)\?=(?:\s++(?==\?))?", re.IGNORECASE)
_NOT_BASE64 = bytes(byte for byte in range(256) if not re.match(rb"[A-Za-z0-9+/=]", bytes([byte])))

# Only known names reach Python's codec registry, which remembers every name it is ever asked for.
_CODECS = {codec: codec for codec in (*encodings.aliases.aliases.values(), "koi8_u")}
_CODECS |= encodings.aliases.aliases | {"windows_874": "cp874"}
_CODECS = {name: codec for name, codec in _CODECS.items() if not re.search("_codec|rot_13|mbcs", codec)}
# Senders name the smaller character set and use the larger.
_SUPERSETS = {"ascii": "utf_8", "latin_1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949"}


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
        return {name.lower(): value[:MAX_FIELD_CHARS].strip() for name, value in reversed(self.all(head))}


EMBEDDED = ("message/rfc822", "message/global")
_ENCODINGS = ("base64", "quoted-printable")
CONTENT_FIELDS = ("content-type", "content-transfer-encoding", "content-disposition")
_CONTENT = FieldReader(*CONTENT_FIELDS)


class Part(NamedTuple):
    media_type: str
    charset: str
    encoding: str
    filename: str
    body: memoryview

    def content(self, limit: int) -> bytes:
        """The first `limit` bytes of the body, with the transfer encoding undone."""
        data = bytes(self.body[:limit])
        if self.encoding.startswith("base64"):
            return _from_base64(data)
        data = _mend_long_lines(data)
        return binascii.a2b_qp(data) if self.encoding.startswith("quoted-printable") else data


def split_headers(raw: bytes, start: int = 0, *, in_part: bool = False) -> tuple[str, int]:
    """The headers that begin at `start`, and the offset of the body."""
    end = start
    if _HEADER_LINE.match(raw, start):
        found = (_PART_HEADERS_END if in_part else _MESSAGE_HEADERS_END).search(raw, start)
        end = found.end() if found else len(raw)
    head = raw[start : min(end, start + MAX_HEADER_BYTES)].decode("utf-8", "replace")
    return head, end + raw.startswith(b"\n", end)


def walk(raw: bytes, fields: dict[str, str], start: int) -> Iterator[Part]:
    """Every part of the message with these header fields and its body at `start`, containers too."""
    view = memoryview(raw)
    boundaries: set[bytes] = set()
    delimiter = b""  # how every delimiter line starts: the longer, the faster it is found
    lines_left = MAX_DELIMITER_LINES
    while True:
        content_type = fields.get("content-type", "")
        named = _MEDIA_TYPE.match(content_type)
        media_type = named.group().lower() if named else "text/plain"
        parameters = _parameters(f"{content_type};{fields.get('content-disposition', '')}")
        encoding = fields.get("content-transfer-encoding", "").lower()
        is_multipart = media_type.startswith("multipart/")
        if is_multipart and (boundary := parameters.get("boundary", "").rstrip()):
            line_start = b"\n--" + boundary.encode()
            delimiter = commonprefix([delimiter or line_start, line_start]) or b""  # noqa: RUF071
            boundaries.add(line_start[3:])

        is_embedded = media_type in EMBEDDED and not encoding.startswith(_ENCODINGS)
        if is_embedded and lines_left > 0:
            lines_left -= 1
            head, start = split_headers(raw, start)
            fields = _CONTENT.first(head)
            continue

        end, line, closed = start - 2, b"", False
        while boundaries and lines_left > 0 and (end := raw.find(delimiter, max(end + 1, 0))) >= 0:
            lines_left -= 1
            line = raw[end + 3 : end + 3 + MAX_FIELD_CHARS].partition(b"\n")[0]
            name = line.rstrip()
            closed = name not in boundaries
            if not closed or (name.endswith(b"--") and name[:-2] in boundaries):
                break
        else:
            end = len(raw)

        if lines_left <= 0 or (is_multipart and (closed or end == len(raw))):
            media_type = "text/plain"  # no further part will be found, so its body is all there is to read
        filename = decode_words(parameters.get("filename") or parameters.get("name", ""))
        yield Part(media_type, parameters.get("charset", ""), encoding, filename, view[start:end])
        if end == len(raw):
            return
        start = min(end + 4 + len(line), len(raw))
        if closed:
            fields = {"content-type": "multipart/epilogue"}
        else:
            head, start = split_headers(raw, start, in_part=True)
            fields = _CONTENT.first(head)


def to_text(data: bytes, charset: str) -> str:
    codec = _CODECS.get(charset.strip("' ").lower().replace("-", "_"), "utf_8")
    return data.decode(_SUPERSETS.get(codec, codec), "replace")


def decode_words(value: str) -> str:
    """Undoes RFC 2047's encoded words in a header's value."""
    return _ENCODED_WORD.sub(_decode_word, value) if "=?" in value else value


def _decode_word(word: re.Match[str]) -> str:
    charset, encoding, text = word.groups()
    data = text.encode()
    return to_text(_from_base64(data) if encoding in "bB" else binascii.a2b_qp(data, header=True), charset)


def _parameters(value: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, section, quoted, bare in _PARAMETER.findall(value):
        name, text = name.lower(), quoted or bare
        if section.endswith("*"):  # RFC 2231
            text = unquote(text.rpartition("'")[2])
        found[name] = found.get(name, "") + text if section.strip("*0") else found.get(name, text)
    return found


def _mend_long_lines(data: bytes) -> bytes:
    """Postfix breaks a line after 998 bytes on delivery, and goes on after a space."""
    line_end = 0
    while len(data) - line_end > _LONGEST_LINE:
        if (line_end := data.rfind(b"\n", line_end, line_end + _LONGEST_LINE) + 1) == 0:
            return _BROKEN_LINE.sub(b"", data)
    return data


def _from_base64(data: bytes) -> bytes:
    """Reads on past stray characters and early padding, as mail readers do."""
    runs = data.translate(None, _NOT_BASE64).split(b"=", 10_000)[:10_000]
    return b"".join(binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs)
