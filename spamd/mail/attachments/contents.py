"""What was found in one file: the answer of every format's reader, and of the helper process."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

TEXT_CHARS = 20_000
MAX_LISTED = 50  # links, and QR codes
MAX_ENTRIES = 5000  # looked at in an archive
MAX_NAMES = 1000  # of those, told
LISTED_CHARS = 300
THUMBNAIL_SIDE = 64


class Trait(StrEnum):
    ENCRYPTED = "encrypted"
    MACROS = "macros"
    SCRIPT = "script"  # a page or drawing that runs code when it is opened
    UNREADABLE = "unreadable"  # it broke its parser
    TIMEOUT = "timeout"  # it used up a file's processor time
    UNREAD = "unread"  # it is past a limit of size, depth or number
    POSTPONED = "temperror"  # a fault or overload here, which says nothing about the file


@dataclass
class Contents:
    text: str = ""
    links: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of the files inside it
    codes: list[str] = field(default_factory=list)  # what its QR codes say
    traits: list[Trait] = field(default_factory=list)
    thumbnail: bytes = b""  # of a picture: a square of grey levels
    side: int = 0  # in pixels, of a square as large as the picture; less for a strip, such as a banner
    program: str = ""  # the path of a program inside it

    def pack(self) -> bytes:
        lists = _listed(self.links), _names(self.names), _listed(self.codes)
        return json.dumps(
            [
                self.text[:TEXT_CHARS],
                *lists,
                self.traits,
                self.thumbnail.hex(),
                self.side,
                _name(self.program),
            ]
        ).encode()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """A parser that a file has taken over may send anything, so all else raises ValueError."""
        try:
            text, links, names, codes, traits, thumbnail, side, program = json.loads(packed)
            links, names, codes = _listed(links), _names(names), _listed(codes)
            pixels = bytes.fromhex(thumbnail)
            if len(pixels) not in (0, THUMBNAIL_SIDE**2):
                raise ValueError("not a thumbnail")
            traits = sorted(map(Trait, {*traits}))
            return cls(_cut(text, TEXT_CHARS), links, names, codes, traits, pixels, int(side), _name(program))
        except (TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise ValueError("not the contents of a file") from error


def _listed(items: list[str]) -> list[str]:
    return [_cut(item, LISTED_CHARS) for item in list(dict.fromkeys(items))[:MAX_LISTED]]


def _names(names: list[str]) -> list[str]:
    """Of too many, one with each extension is kept first, so that a rule against a kind of file holds."""
    if len(names) > MAX_NAMES:
        names = [names[0], *{name.rpartition(".")[2]: name for name in names}.values(), *names]
    return [_name(name) for name in list(dict.fromkeys(names))[:MAX_NAMES]]


def _name(name: str) -> str:
    return _cut(shortened(name, LISTED_CHARS), LISTED_CHARS)


def shortened(name: str, limit: int) -> str:
    """Its middle is left out, since its end says what it is."""
    return name if len(name) <= limit else f"{name[: limit // 2 - 1]}\u2026{name[-(limit // 2) :]}"


def _cut(text: str, limit: int) -> str:
    return text[:limit].encode(errors="replace").decode()  # JSON can spell lone surrogates
