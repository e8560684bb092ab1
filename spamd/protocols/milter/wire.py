"""The milter protocol, version 6, from the filter's side and with no sockets.

A packet is a 4-byte length, a command byte and data. The filter asks not to be waited for at any step but
the end of a message, which leaves one round trip for each. What the peer got wrong raises `WireError`.
"""

import pickle
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from operator import itemgetter, methodcaller
from typing import NamedTuple

from spamd.judging.stamp import Stamp
from spamd.mail.envelope import Envelope, Recipient, Via
from spamd.mail.headers import RESULTS, to_crlf
from spamd.mail.text import printable
from spamd.protocols import WireError, as_text
from spamd.protocols.paths import address_in, is_ordinary, without_route
from spamd.protocols.spool import Spool

VERSION = 6
LARGEST_PACKET = 2 * 2**20

ADD_HEADERS, DELETE_RECIPIENTS, CHANGE_HEADERS = 0x1, 0x8, 0x10
ACTIONS = ADD_HEADERS | DELETE_RECIPIENTS | CHANGE_HEADERS

CONNECT, HELO, MAIL, RCPT, DATA, HEADER, END_OF_HEADERS, BODY, UNKNOWN = b"CHMRTLNBU"
OPTIONS, MACROS, END_OF_MESSAGE, ABORT, QUIT, NEW_CONNECTION = b"ODEAQK"
NO_REPLY = {
    CONNECT: 0x1000,
    HELO: 0x2000,
    MAIL: 0x4000,
    RCPT: 0x8000,
    DATA: 0x10000,
    UNKNOWN: 0x20000,
    HEADER: 0x80,
    END_OF_HEADERS: 0x40000,
    BODY: 0x80000,
}
NO_END_OF_HEADERS, NO_UNKNOWN, NO_DATA = 0x40, 0x100, 0x200
LEADING_SPACE = 0x100000  # header values come with their leading space, so a held copy is byte-exact
STEPS = sum(NO_REPLY.values()) | NO_END_OF_HEADERS | NO_UNKNOWN | NO_DATA | LEADING_SPACE

_RESULTS = RESULTS.lower().encode()
# How Postfix names the client of mail from its `sendmail` command: with port 0.
_NO_CLIENTS = (
    b"localhost\x004\0\x00127.0.0.1\0",
    b"localhost\x006\0\0::1\0",
    b"localhost\x006\0\0IPv6:::1\0",
)
_NULS, _LAST_BYTE = methodcaller("count", 0), itemgetter(-1)
_read_prefix = struct.Struct("!IB").unpack_from


def packet(command: bytes, data: bytes = b"") -> bytes:
    return (len(data) + 1).to_bytes(4) + command + data


CONTINUE, ACCEPT, DISCARD = packet(b"c"), packet(b"a"), packet(b"d")


def refuse(reply: str) -> bytes:
    return packet(b"y", reply.replace("%", "%%").encode() + b"\0")


TRY_LATER = refuse("421 4.3.2 The filter cannot serve this session, try again later")
WAIT_AT_EVERY_STEP = packet(b"O", struct.pack("!III", 2, 0, 0))  # options that any version can take


class Message(NamedTuple):
    envelope: Envelope
    content: Spool
    header_names: bytes  # each after a NUL
    recipients_as_given: dict[str, list[bytes]]  # by address
    has_all_recipients: bool
    results: list[bytes]  # the value of each Authentication-Results
    is_from_sendmail: bool  # then nobody waits for the answer, and a refusal would become a bounce


class Quit:
    """The mail server is done with this connection."""


Event = bytes | Message | Quit  # bytes are to be sent as they are


class MilterSession:
    def __init__(self, new_spool: Callable[[], Spool], most_recipients: int) -> None:
        self.actions = 0
        self._new_spool = new_spool
        self._most_recipients = most_recipients
        self._buffer = b""
        self.negotiated = self._had_message = False
        self._answered: frozenset[int] = frozenset()  # the steps at which the mail server waits for us
        self._space = b" "  # what the mail server takes from after a header's colon, and adds to ours
        self._client = self._helo = ""
        self._has_no_client = False
        self.adds_headers_later = False  # as Sendmail does, with a missing Date or Message-Id
        self._forget_message()

    def _forget_message(self) -> None:
        self._content: Spool | None = None
        self._mail = ("", "")
        self._recipients: list[Recipient] = []
        self._as_given: dict[str, list[bytes]] = {}
        self._names = bytearray()
        self._results: list[bytes] = []
        self._in_body = False
        self._mail_macros = self._recipient_macros = self._end_macros = b""

    @property
    def mid_message(self) -> bool:
        """Before the first message too: Postfix connects when its own client does, who has one to send."""
        return self._content is not None or bool(self._buffer) or (self.negotiated and not self._had_message)

    @property
    def has_large_message(self) -> bool:
        """Then its state is costly to copy."""
        return bool(self._content and self._content.large)

    def state(self) -> bytes:
        """For another worker to go on from."""
        settings = ("_new_spool", "_most_recipients")
        return pickle.dumps({name: value for name, value in vars(self).items() if name not in settings})

    def resume(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def abort(self) -> None:
        if self._content:
            self._content.discard()
        self._forget_message()

    def feed(self, data: bytes) -> list[Event]:
        data = self._buffer + data
        events: list[Event] = []
        headers: list[bytes] = []
        position, size = 0, len(data)
        while position + 5 <= size:
            length, command = _read_prefix(data, position)
            start, end = position + 5, position + 4 + length
            if not 0 < length <= LARGEST_PACKET or not (self.negotiated or command == OPTIONS):
                raise WireError("this is not the milter protocol")
            if end > size:
                break
            position = end
            # Most packets are headers and the macros before each, so those take the shortest way.
            if command == HEADER:
                headers.append(data[start:end])
            elif command == MACROS:
                if length == 1 or (step := data[start]) == HEADER:
                    continue
                if step == MAIL:
                    self._mail_macros = data[start + 1 : end]
                elif step == RCPT:
                    self._recipient_macros = data[start + 1 : end]
                elif step == END_OF_MESSAGE:
                    self._end_macros = data[start + 1 : end]
                elif step == CONNECT:  # only Postfix gives its name
                    self.adds_headers_later = not _macro(data[start + 1 : end], b"v")[:1].isalpha()
                continue
            else:
                if headers:
                    self._add_headers(headers)
                    headers = []
                if event := self._handle(command, data[start:end]):
                    events.append(event)
            if command in self._answered:
                events.append(CONTINUE)
        if headers:
            self._add_headers(headers)
        self._buffer = data[position:]
        return events

    def _recipient(self, path: str, parameters: str) -> Recipient:
        macros, self._recipient_macros = self._recipient_macros, b""
        if is_ordinary(path):
            return Recipient(path, parameters)
        resolved = _macro(macros, b"rcpt_addr")  # Sendmail's has no domain for a local user
        return Recipient(address_in(resolved if "@" in resolved else path) or path, parameters)

    def _handle(self, command: int, data: bytes) -> Event | None:
        if command == BODY:
            self._add_body(data)
        elif command == END_OF_MESSAGE:
            return self._finish(self._add_body(data))
        elif command == MAIL:
            macros = self._mail_macros
            self.abort()
            self._mail, self._mail_macros, self._content = _parse_path(data), macros, self._new_spool()
        elif command == RCPT:
            if len(self._recipients) <= self._most_recipients:
                self._recipients.append(recipient := self._recipient(*_parse_path(data)))
                self._as_given.setdefault(recipient.address, []).append(data.partition(b"\0")[0])
        elif command == CONNECT:
            # After the host name come a family byte, two bytes of port and the address.
            address = data.partition(b"\0")[2][3:].rstrip(b"\0")
            self._client = printable(as_text(address)).removeprefix("IPv6:")
            self._helo, self._has_no_client = "", data in _NO_CLIENTS
        elif command == HELO:
            self._helo = printable(as_text(data).rstrip("\0"))
        elif command in (ABORT, NEW_CONNECTION):
            self.abort()
        elif command == OPTIONS:
            return self._negotiate(data)
        elif command == QUIT:
            return Quit()
        elif command not in NO_REPLY:
            raise WireError(f"unknown milter command {command:#x}")
        return None

    def _negotiate(self, data: bytes) -> bytes:
        if len(data) < 12:
            raise WireError("the milter options are cut short")
        version, actions, steps = struct.unpack_from("!III", data)
        self.negotiated = True
        self.actions = actions & ACTIONS
        self._answered = frozenset(command for command, bit in NO_REPLY.items() if not steps & bit)
        self._space = b"" if steps & LEADING_SPACE else b" "
        return packet(b"O", struct.pack("!III", min(version, VERSION), self.actions, steps & STEPS))

    def _open_content(self) -> Spool:
        if self._content is None:
            self._content = self._new_spool()
        return self._content

    def _add_headers(self, packets: list[bytes]) -> None:
        content = self._open_content()
        if {*map(_NULS, packets)} != {2} or any(map(_LAST_BYTE, packets)):
            raise WireError("a milter header is not a name and a value")
        fields = b"".join(packets).split(b"\0")[:-1]
        names, values = fields[::2], fields[1::2]
        lines = map((b":" + self._space).join, zip(names, values, strict=True))
        content.add(to_crlf(b"\n".join(lines) + b"\n"))
        self._names += (joined := b"\0" + b"\0".join(names))
        if _RESULTS in joined.lower() and not content.too_large:
            pairs = zip(names, values, strict=True)
            self._results += [value for name, value in pairs if name.lower().rstrip() == _RESULTS]
        if len(self._names) > content.limit:
            raise WireError("the headers are larger than limits.message_bytes")

    def _add_body(self, data: bytes) -> Spool:
        content = self._open_content()
        if not self._in_body:
            self._in_body = True
            content.add(b"\r\n")
        content.add(data)
        return content

    def _finish(self, content: Spool) -> Message:
        complete = len(self._recipients) <= self._most_recipients
        queue_id = printable(_macro(self._end_macros, b"i") or _macro(self._mail_macros, b"i"))
        sender, parameters = address_in(self._mail[0]), self._mail[1]
        recipients = tuple(self._recipients) if complete else ()
        login = _macro(self._mail_macros, b"auth_authen")
        client, helo = self._client, self._helo
        envelope = Envelope(sender, recipients, parameters, client, queue_id, helo, login, Via.MILTER)
        names, is_from_sendmail = bytes(self._names), self._has_no_client and helo == "localhost"
        message = Message(envelope, content, names, self._as_given, complete, self._results, is_from_sendmail)
        self._had_message = True
        self._forget_message()
        return message

    def header_edits(self, message: Message, stamp: Stamp) -> bytes:
        edits = []
        if self.actions & CHANGE_HEADERS:
            found = _names_starting(stamp.remove).findall(message.header_names.lower())
            for name, count in Counter(found).items() if found else ():
                edits += _delete_headers(name, range(1, count + 1))
            if stamp.guarded_id:
                forged = [index for index, value in enumerate(message.results, 1) if stamp.is_forged(value)]
                edits += _delete_headers(_RESULTS, forged)
        if self.actions & ADD_HEADERS:
            space = "" if self._space else " "
            for name, value in reversed(stamp.add):  # each goes to the very top
                edits.append(packet(b"i", f"\0\0\0\0{name}\0{space}{value}\0".encode()))
        return b"".join(edits)


@cache
def _names_starting(starts: tuple[str, ...]) -> re.Pattern[bytes]:
    return re.compile(rb"\0((?:%s)[^\0]*)" % "|".join(map(re.escape, starts)).encode())


def _delete_headers(name: bytes, indexes: Sequence[int]) -> list[bytes]:
    """An empty value deletes, at once, so the last of that name goes first."""
    return [packet(b"m", index.to_bytes(4) + name + b"\0\0") for index in reversed(indexes)]


def delete_recipients(message: Message, recipients: Iterable[Recipient]) -> bytes:
    addresses = dict.fromkeys(each.address for each in recipients)
    paths = [path for address in addresses for path in message.recipients_as_given[address]]
    # Postfix takes the brackets and the route off a recipient, but not off one that it is to delete.
    odd = [without_route(inner) for inner, _ in map(_parse_path, paths) if not is_ordinary(inner)]
    paths += [one.encode(errors="surrogateescape") for one in odd]
    return b"".join(packet(b"-", path + b"\0") for path in paths)


def _parse_path(data: bytes) -> tuple[str, str]:
    address, _, parameters = as_text(data).rstrip("\0").partition("\0")
    if address.startswith("<") and address.endswith(">"):
        address = address[1:-1]
    return address, parameters.replace("\0", " ")


def _macro(macros: bytes, name: bytes) -> str:
    if name not in macros:
        return ""
    fields = macros.split(b"\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    return next((as_text(value) for key, value in pairs if key.strip(b"{}") == name), "")
