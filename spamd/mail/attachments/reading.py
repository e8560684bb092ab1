"""Reads all the files of one message, within one budget of processor time. Nothing here raises for a file."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from statistics import median
from typing import NamedTuple

from spamd.mail.attachments import fingerprints
from spamd.mail.attachments.calendar import read_calendar
from spamd.mail.attachments.containers import glance_at_zip
from spamd.mail.attachments.contents import Contents, Trait
from spamd.mail.attachments.kinds import Kind, is_executable, kind_of
from spamd.mail.attachments.markup import read_page, read_svg
from spamd.mail.attachments.names import MAX_DEPTH
from spamd.mail.attachments.pool import POOL
from spamd.mail.decoding import to_text
from spamd.mail.enclosures import pictures_in
from spamd.mail.message import read_message
from spamd.mail.mime import Part

MESSAGE_SECONDS = 1.0  # after which no further file is begun
GLANCE_SECONDS = 2.0  # until which the names are still taken from a zip file that was not read
# On a busy machine, a message that has had this much stops once this share of its wait is over.
FAIR_SECONDS, HURRY_SHARE = 0.3, 0.28
MAX_FILES = 2000
TEXT_BYTES = 2**20  # read from a file in a text format
FILE_BYTES = 50 * 2**20

_TEXT_READERS: dict[Kind, Callable[[str], Contents]] = {
    Kind.HTML: read_page,
    Kind.SVG: read_svg,
    Kind.CALENDAR: read_calendar,
    Kind.TEXT: Contents,
}
_NOT_OPENED = (Kind.PROGRAM, Kind.OTHER, Kind.CREDENTIAL)


class File(NamedTuple):
    part: Part
    kind: Kind
    data: bytes
    depth: int


class Attachment(NamedTuple):
    contents: Contents
    name: str = ""
    kind: Kind = Kind.OTHER
    is_inline: bool = False
    size: int = 0
    digest: bytes = b""
    is_executable: bool = False


def read_attachments(parts: Iterable[Part], deadline: float) -> Iterator[Attachment]:
    """Each different file once. What the caller does with each counts against the budget too."""
    started, helpers_seconds = time.thread_time(), 0.0
    hurry_at = deadline - (1 - HURRY_SHARE) * (deadline - time.monotonic())
    seen: set[bytes] = set()
    waiting = deque(_in_turn(parts, 0))
    while waiting and len(seen) < MAX_FILES:
        part, kind, data, depth = waiting.popleft()
        if (digest := fingerprints.of_bytes(data)) + kind.encode() in seen:
            continue
        seen.add(digest + kind.encode())
        spent = time.thread_time() - started + helpers_seconds
        if kind in _NOT_OPENED:
            contents = Contents()
        elif spent > MESSAGE_SECONDS or len(data) > FILE_BYTES or (kind, depth) == (Kind.MAIL, MAX_DEPTH):
            contents = Contents(traits=[Trait.UNREAD])
        elif spent > FAIR_SECONDS and time.monotonic() > hurry_at:
            contents = Contents(traits=[Trait.POSTPONED])
        elif kind is Kind.MAIL:
            message = read_message(data)
            contents = Contents(
                f"{message.excerpt.subject}\n{message.excerpt.whole_text()}", [*message.excerpt.links]
            )
            waiting = deque(_alternate([_in_turn(message.files, depth + 1), waiting]))
        elif kind in _TEXT_READERS:
            source = to_text(data[:TEXT_BYTES], part.charset)
            contents = _TEXT_READERS[kind](source)
            contents.traits += [Trait.UNREAD] if len(data) > TEXT_BYTES else []
            if pictures := pictures_in(source.encode(errors="replace")):
                waiting = deque(_alternate([_in_turn(pictures, depth), waiting]))
        else:
            contents, seconds = POOL.recall_or_read(kind, data, digest, deadline)
            helpers_seconds += seconds
        if kind is Kind.ZIP and _has_failed(contents) and spent < GLANCE_SECONDS:
            contents = replace(glance_at_zip(data), traits=contents.traits)
        is_inline, runs = not part.is_attachment, kind is Kind.PROGRAM and is_executable(data)
        yield Attachment(contents, part.filename, kind, is_inline, len(data), digest, runs)
    if waiting:
        yield Attachment(Contents(traits=[Trait.UNREAD]))


def is_plain(part: Part) -> bool:
    """Whether it is read without a helper, as a signature is."""
    return kind_of(part.filename, part.content(len(part.body))) in _NOT_OPENED


def _has_failed(contents: Contents) -> bool:
    failures = (Trait.UNREADABLE, Trait.TIMEOUT, Trait.UNREAD, Trait.POSTPONED)
    return not (contents.names or contents.text) and any(trait in failures for trait in contents.traits)


def _in_turn(parts: Iterable[Part], depth: int) -> Iterator[File]:
    """So that decoys do not use up the time: the kinds take turns, and in each the odd ones out go first."""
    by_kind = defaultdict(list)
    for part in parts:
        if data := part.content(len(part.body)):
            kind = kind_of(part.filename, data)
            by_kind[kind].append(File(part, kind, data, depth))
    return _alternate([_oddest_first(by_kind[kind]) for kind in Kind if kind in by_kind])


def _oddest_first(files: list[File]) -> list[File]:
    usual = median(len(file.data) for file in files)
    return sorted(files, key=lambda file: -abs(len(file.data) - usual))


def _alternate(queues: list[Iterable[File]]) -> Iterator[File]:
    return filter(None, chain.from_iterable(zip_longest(*queues)))
