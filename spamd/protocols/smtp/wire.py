"""The syntax of SMTP and LMTP (RFC 5321, RFC 2033) and Postfix's XFORWARD, with no sockets.

Addresses and parameters stay as the client wrote them. What a peer got wrong raises `WireError`.
"""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from spamd.mail.headers import to_crlf
from spamd.mail.text import printable
from spamd.protocols import WireError

# Not SOURCE: with SOURCE=LOCAL, Postfix would add missing headers to the mail that it gets back.
XFORWARD_NAMES = ("NAME", "ADDR", "PORT", "PROTO", "HELO", "IDENT")
END_OF_DATA = b".\r\n"
LONGEST_REPLY = 64 * 1024

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_QUOTED = r'"(?>(?:[^"\\]|\\.)*)"'  # RFC 5321, 4.1.2
_INNER_BRACKET = r">(?=\S)"  # only one before a space, or at the end, closes the address
_BRACKETED = rf"<((?>(?:{_QUOTED}|[^>]|{_INNER_BRACKET})*))>"
_BARE = r"([^<\s]\S*+)"
_PATH = re.compile(rf"\s*+(?:{_BRACKETED}|{_BARE})\s*+(.*)")
_REPLY_LINE = re.compile(rb"([2-5]\d\d)(?:([ -])([^\n]*?))?\r?\n")
# The other parameters, such as SIZE and REQUIRETLS, have the name of their extension.
_EXTENSION_OF = dict.fromkeys(("RET", "ENVID", "NOTIFY", "ORCPT"), "DSN") | {
    "BODY": "8BITMIME",
    "BY": "DELIVERBY",
    "HOLDFOR": "FUTURERELEASE",
    "HOLDUNTIL": "FUTURERELEASE",
    "SOLICIT": "NO-SOLICITING",
    "XVERP": "VERP",
}


class Reply(NamedTuple):
    code: int
    text: str  # its lines are joined by "\n"

    @property
    def ok(self) -> bool:
        return self.code < 300

    @property
    def permanent(self) -> bool:
        return self.code >= 500

    def as_temporary(self) -> "Reply":
        return Reply(451, re.sub(r"(?m)^5(?=\.\d+\.\d+)", "4", self.text)) if self.permanent else self

    def encode(self) -> bytes:
        if "\n" not in self.text:
            return f"{self.code} {self.text}\r\n".encode()
        *first, last = self.text.split("\n")
        return "".join([*(f"{self.code}-{line}\r\n" for line in first), f"{self.code} {last}\r\n"]).encode()

    def __str__(self) -> str:
        return f"{self.code} {self.text}".replace("\n", " ")


class ReplyReader:
    """Bytes from a server in, whole replies out."""

    def __init__(self) -> None:
        self._buffer = b""
        self._lines: list[str] = []
        self._size = 0

    def feed(self, data: bytes) -> list[Reply]:
        buffer, position, replies = self._buffer + data, 0, []
        while line := _REPLY_LINE.match(buffer, position):
            self._size += line.end() - position
            position = line.end()
            self._lines.append(printable((line[3] or b"").decode(errors="replace"), 500))
            if line[2] != b"-":
                replies.append(Reply(int(line[1]), "\n".join(self._lines)))
                self._lines, self._size = [], 0
        self._buffer = buffer[position:]
        if b"\n" in self._buffer or self._size + len(self._buffer) > LONGEST_REPLY:
            raise WireError("its answer is not an SMTP reply")
        return replies


class DataScanner:
    """Finds the end of a message. Only CRLF.CRLF is one, so a bare LF cannot smuggle in a second message."""

    def __init__(self) -> None:
        self._tail = b"\r\n"

    def find_end(self, block: bytes) -> int | None:
        """The offset in `block` just after the final dot's line, if the message ends there."""
        window = self._tail + block
        found = window.find(b"\r\n.\r\n")
        if found >= 0:
            return found + 5 - len(self._tail)
        self._tail = window[-4:]
        return None


def decode_data(data: bytes) -> bytes:
    """The message in what followed DATA, up to and with the final dot (RFC 5321, 4.5.2)."""
    return to_crlf(data[data.startswith(b".") : -len(END_OF_DATA)].replace(b"\r\n.", b"\r\n"))


def encode_data(raw: bytes) -> bytes:
    """The reverse. Line ends are mended first, so that every dot that starts a line gets doubled."""
    lines = to_crlf(raw).replace(b"\n.", b"\n..")
    first_dot = b"." if lines.startswith(b".") else b""
    last_break = b"\r\n" if lines and not lines.endswith(b"\n") else b""
    return b"".join((first_dot, lines, last_break, END_OF_DATA))


def parse_path(argument: str, keyword: str) -> tuple[str, str]:
    """The address and the parameters of MAIL (`keyword` is "FROM:") or RCPT ("TO:").

    As lenient as Postfix, which hands a proxy its client's line verbatim.
    """
    path = _PATH.fullmatch(argument, len(keyword))
    if not path or argument[: len(keyword)].upper() != keyword or _CONTROL.search(argument):
        raise WireError(f"expected {keyword}<address>")
    return path[1] or path[2] or "", path[3]


def path_command(verb: str, address: str, parameters: str, offered: Collection[str]) -> str:
    """`MAIL FROM` or `RCPT TO`, without the parameters of extensions that the server does not offer.

    It would refuse them for good (RFC 5321, 4.1.1.11), and the mail has reached the site already.
    """
    command = f"{verb}:<{address}>"
    for parameter in parameters.split() if offered else ():
        keyword = parameter.partition("=")[0].upper()
        if _EXTENSION_OF.get(keyword, keyword) in offered:
            command += f" {parameter}"
    return command


def is_one_line(text: str) -> bool:
    return not _CONTROL.search(text)


def declared_size(parameters: str) -> int:
    size = re.search(r"(?i)(?:^|\s)SIZE=([0-9]{1,20})(?!\S)", parameters) if parameters else None
    return int(size[1]) if size else 0


def parse_xforward(argument: str) -> dict[str, str]:
    """The attributes of one command. Values stay in xtext, ready to be passed on."""
    pairs = [pair.partition("=") for pair in argument.split()]
    if not pairs or _CONTROL.search(argument) or not all(equals for _, equals, _ in pairs):
        raise WireError("expected XFORWARD name=value")
    return {name.upper(): value for name, _, value in pairs if name.upper() in XFORWARD_NAMES}


def xforward_value(attributes: Mapping[str, str], name: str) -> str:
    """One attribute as text, empty if unknown."""
    if name not in attributes:
        return ""
    value = re.sub(r"\+([0-9A-Fa-f]{2})", lambda escape: chr(int(escape[1], 16)), attributes[name])
    return "" if value.upper() == "[UNAVAILABLE]" else printable(re.sub(r"(?i)^IPV6:", "", value))


def xforward_commands(attributes: Mapping[str, str], offered: str) -> list[str]:
    """As few commands as fit the 512 bytes of a line."""
    commands: list[str] = []
    wanted = offered.split()
    for pair in (f" {name}={value}" for name, value in attributes.items() if name in wanted):
        if commands and len(commands[-1]) + len(pair) <= 510:
            commands[-1] += pair
        else:
            commands.append(f"XFORWARD{pair}")
    return commands
