"""Where the messages of an mbox are, and what mail programs have noted in their headers.

A sender can write the same headers. So a note only ever keeps a message from being learned, except for the
labels that Google Takeout puts above all that the sender wrote.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from mmap import mmap

from spamd.mail.decoding import decode_words
from spamd.mail.headers import PREAMBLE
from spamd.sources.roles import HAM, JUNK_KEYWORDS, Role, role_of_name

Data = bytes | mmap

_HEAD_BYTES = 2**16  # searched for notes
_MOST_ATTACHED = 100  # unquoted From lines in one multipart message

# Stricter than the first line, as a body may hold "From " too: a time or no words at all, and then a header.
_SEPARATOR = re.compile(rb"\nFrom (?=(?:(?=[^\r\n]*\d\d:\d\d)[^\r\n]*+|\S*+ *+)\r?\n[!-9;-~]+:)")
_QUOTED_FROM = re.compile(rb"\n>(?=>*From )")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"\n(?i:content-length): *(\d{1,12})\s")
_BOUNDARY = re.compile(rb'[;\s](?i:boundary)="?([^"\s;][^"\r\n;]{0,99})')
_TAKEOUT = re.compile(rb"\nX-GM-THRID:|From \d+@xxx [^\n]*+\nX-Gmail-Labels:")
_NOTE = re.compile(
    r"\n(received|x-(?:mozilla-(?:status2?|keys)|status|keywords|imap|gmail-labels)):(.*(?:\n[ \t].*)*)",
    re.ASCII | re.IGNORECASE,
)
_MOZILLA_DELETED = {"x-mozilla-status": 0x0008, "x-mozilla-status2": 0x00200000}  # expunged; deleted by IMAP
_HEXADECIMAL = re.compile(r"[0-9a-fA-F]{1,8}")
_LABEL = re.compile(r'(?:"[^"]*"|[^,])+')


def is_mbox(start: bytes) -> bool:
    return b"From " in start[: _headers_start(start)]


def is_takeout(head: bytes) -> bool:
    return bool(_TAKEOUT.search(head, 0, _headers_start(head) + len("X-Gmail-Labels:")))


def unquote(raw: bytes) -> bytes:
    return _QUOTED_FROM.sub(b"\n", raw)


def split(data: Data) -> list[tuple[int, int, Role]]:
    """The start, end and role of each message."""
    found = [(start, end, role_in(head, not start), is_takeout(head)) for start, end, head in _messages(data)]
    if any(role in HAM for _, _, role, _ in found):
        return [(start, end, role) for start, end, role, _ in found]
    # Where not even the Inbox is recognised, any label could mean Spam.
    return [
        (start, end, Role.FOREIGN if takeout and role is Role.UNKNOWN else role)
        for start, end, role, takeout in found
    ]


def role_in(raw: bytes, is_first: bool = False) -> Role:
    head = _head(raw, 0, len(raw))
    notes = [
        (name.lower(), value.strip()) for name, value in _NOTE.findall(f"\n{head.decode(errors='replace')}")
    ]
    names = [name for name, _ in notes]
    # What stands above the first Received was written after delivery.
    on_top = dict(reversed(notes[: names.index("received")] if "received" in names else notes))
    if is_first and "x-imap" in names and b"FOLDER INTERNAL DATA" in head:
        return Role.INTERNAL
    for name, bit in _MOZILLA_DELETED.items():
        if (status := _HEXADECIMAL.match(on_top.get(name, ""))) and int(status[0], 16) & bit:
            return Role.DELETED
    if any(name == "x-status" and "D" in value and value.isupper() for name, value in notes):
        return Role.DELETED
    labelled = _role_of_labels(on_top.get("x-gmail-labels", "")) if is_takeout(head) else Role.UNKNOWN
    if labelled in (Role.JUNK, Role.TRASH):
        return labelled
    for name, value in notes:
        if name in ("x-keywords", "x-mozilla-keys") and JUNK_KEYWORDS & {*value.lower().split()}:
            return Role.FLAGGED
        if name == "x-gmail-labels" and (role := _role_of_labels(value)) in (Role.JUNK, Role.TRASH):
            return Role.FLAGGED if role is Role.JUNK else role
    return labelled


def _role_of_labels(value: str) -> Role:
    labels = _LABEL.findall(decode_words(" ".join(value.split())))
    roles = {role_of_name(label.strip(' "\\')) for label in labels}
    return next(
        (role for role in (Role.JUNK, Role.TRASH, Role.SENT, Role.GOOD) if role in roles), Role.UNKNOWN
    )


def _messages(data: Data) -> Iterator[tuple[int, int, bytes]]:
    """Not every writer quotes a body's From lines, so those that a message shows to be its own are passed."""
    ends = [line.start() + 1 for line in _SEPARATOR.finditer(data, _headers_start(data))] + [len(data)]
    start = place = 0
    while place < len(ends):
        head = _head(data, start, ends[place])
        if place + 1 < len(ends) and not is_takeout(head):
            body = start + len(head)
            place = _by_length(data, head, body, ends, place) or _by_boundary(data, head, body, ends, place)
        yield start, ends[place], head
        start, place = ends[place], place + 1


def _by_length(data: Data, head: bytes, body: int, ends: list[int], place: int) -> int | None:
    """Content-Length, as mutt and Dovecot write it, counts only if a message does end there."""
    if not (length := _CONTENT_LENGTH.search(head)):
        return None
    end = body + int(length[1])
    last = bisect_left(ends, end, place)
    return last if last < len(ends) and ends[last] - end <= 2 and not data[end : ends[last]].strip() else None


def _by_boundary(data: Data, head: bytes, body: int, ends: list[int], place: int) -> int:
    """A multipart message goes on to its last delimiter, unless another message takes up that boundary."""
    if not (declared := _BOUNDARY.search(head)):
        return place
    boundary, closing = declared[1], b"\n--%s--" % declared[1]
    if data.rfind(closing, body - 1, ends[place]) >= 0:
        return place
    end = data.find(closing, ends[place], ends[min(place + _MOST_ATTACHED, len(ends) - 1)])
    if end < 0 or (between := data[ends[place] : end]).count(boundary) > between.count(b"\n--" + boundary):
        return place
    return bisect_left(ends, end + 1, place)


def _head(data: Data, start: int, end: int) -> bytes:
    end = min(end, start + _HEAD_BYTES)
    blank = _BLANK_LINE.search(data, _headers_start(data, start), end)
    return data[start : blank.end() if blank else end]


def _headers_start(data: Data, start: int = 0) -> int:
    return preamble.end() if (preamble := PREAMBLE.match(data, start)) else start
