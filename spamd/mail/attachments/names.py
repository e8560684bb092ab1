"""Every file of a message and what it is called, found with no helper and whether or not it is read."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from spamd.mail import mime
from spamd.mail.attachments.kinds import HEAD_BYTES, Kind, as_saved, kind_of

if TYPE_CHECKING:
    from spamd.mail.message import Message

MAX_DEPTH = 3  # messages, one attached to the other

_COMPRESSED = re.compile(r"(?i)\.(?:gz|bz2|xz|lzma|lz4?|z|zst)$")


def file_names(message: "Message") -> list[str]:
    """Those of its files, of attached messages' files and of archives' members, each without its folder."""
    outside = (name for part in every_file(message.files) for name in names_of(part))
    inside = [as_saved(name) for one in message.attachments for name in one.contents.names]
    return [name for name in dict.fromkeys([*outside, *inside, *map(unpacked, inside)]) if name]


def names_of(part: mime.Part) -> list[str]:
    """All that it may be saved as."""
    names = [as_saved(name) for name in (part.filename, *part.aliases)]
    return list(dict.fromkeys([*names, *map(unpacked, names)]))


def unpacked(name: str) -> str:
    """`a.exe.gz` becomes `a.exe`."""
    return _COMPRESSED.sub("", name)


def every_file(parts: Iterable[mime.Part]) -> Iterator[mime.Part]:
    """These, and then the files of the messages among them."""
    waiting, room = deque((part, 0) for part in parts), mime.MAX_DELIMITER_LINES
    while waiting:
        part, depth = waiting.popleft()
        yield part
        if depth < MAX_DEPTH and room > 0 and is_mail(part):
            inner = parts_of(part.content(len(part.body)))
            room -= len(inner)
            waiting += [(one, depth + 1) for one in inner if is_file(one)]


def parts_of(mail: bytes) -> list[mime.Part]:
    # Not `to_lf`, whose numpy would take half of the helper's memory.
    mail = mail.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return mime.walk(mail, *mime.read_attached(mail))


def is_file(part: mime.Part) -> bool:
    is_text = part.media_type.startswith(("text/", "multipart/"))
    return bool(part.filename) or part.is_attachment or not is_text


def is_mail(part: mime.Part) -> bool:
    return part.media_type in mime.EMBEDDED or kind_of(part.filename, head_of(part)) is Kind.MAIL


def head_of(part: mime.Part) -> bytes:
    return part._replace(body=part.body[: 4 * HEAD_BYTES]).content(4 * HEAD_BYTES)
