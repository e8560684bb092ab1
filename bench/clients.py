"""The load: one client for each protocol, used for spamd and its peer alike, on loopback only."""

import random
import re
import socket
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count
from typing import NamedTuple

from spamd.mail.headers import to_crlf
from spamd.protocols.smtp.wire import encode_data

Send = Callable[[bytes], object]  # sends one prepared message, and returns after its answer
USER = "bob@example.com"
CLIENTS = 4


class Origin(NamedTuple):
    """Who hands a message to the mail server."""

    address: str = "192.0.2.1"
    name: str = "client.example"
    sender: str = "ann@example.org"


class Mail(NamedTuple):
    raw: bytes
    origin: Origin = Origin()


class Delivery(NamedTuple):
    seconds: float
    replies: list[bytes | None]  # only SPAMC's are kept


def split(raw: bytes) -> tuple[list[tuple[bytes, bytes]], bytes]:
    """The header's names and values, folded with LF, and the body with CRLF."""
    head, _, body = to_crlf(raw).partition(b"\r\n\r\n")
    head = head.replace(b"\r", b"").replace(b"\0", b"")
    return re.findall(rb"(?m)^([!-9;-~]+):(.*(?:\n[ \t].*)*)", head), body


def _as_received(mail: Mail) -> bytes:
    """With Postfix's headers, from which a filter learns the origin if the protocol does not carry it."""
    if mail.origin == Origin():
        return mail.raw  # a corpus has its own
    address, name, sender = mail.origin
    return (
        f"Return-Path: <{sender}>\r\n"
        f"Received: from {name} ({name} [{address}])\r\n"
        f"\tby mx.example.com (Postfix) with ESMTPS id 4Xk2Lp0QzWz9s\r\n"
        f"\tfor <{USER}>; Mon, 5 Jan 2026 10:00:00 +0000\r\n"
    ).encode() + mail.raw


def connect(port: int) -> socket.socket:
    connection = socket.socket()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 60, 0))
    connection.connect(("127.0.0.1", port))
    return connection


class Spamc:
    TITLE = "SPAMC"

    def __init__(self, port: int) -> None:
        self._port = port

    @staticmethod
    def prepare(raw: bytes, user: str = USER, verb: str = "CHECK", headers: str = "") -> bytes:
        return (
            f"{verb} SPAMC/1.5\r\nUser: {user}\r\n{headers}Content-length: {len(raw)}\r\n\r\n".encode() + raw
        )

    def request(self, mail: Mail) -> bytes:
        return self.prepare(_as_received(mail))

    def close(self) -> None:
        """Each message has had a connection of its own."""

    def send(self, request: bytes) -> bytes:
        with connect(self._port) as connection:
            connection.sendall(request)
            reply = b"".join(iter(lambda: connection.recv(65536), b""))
        assert b" 0 EX_OK" in reply[:20], reply
        return reply


class _Session:
    def __init__(self, port: int) -> None:
        self._connection = connect(port)
        self._replies = self._connection.makefile("rb")

    def close(self) -> None:
        self._replies.close()
        self._connection.close()


class Milter(_Session):
    """Plays the mail server's side, with many messages on one connection, each from a client of its own."""

    TITLE = "Milter"
    # For each step, the bits by which a filter declines it, and by which it declines to answer it.
    _BITS = {b"C": (0x1, 0x1000), b"M": (0x4, 0x4000), b"R": (0x8, 0x8000), b"L": (0x20, 0x80)}  # noqa: RUF012
    _BITS |= {b"N": (0x40, 0x40000), b"B": (0x10, 0x80000), b"H": (0x2, 0x2000)}

    def __init__(self, port: int) -> None:
        super().__init__(port)
        self._steps = 0
        self._connection.sendall(self._packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF)))
        self._steps = struct.unpack_from("!III", self._reply(), 1)[2]

    def request(self, mail: Mail) -> bytes:
        (fields, body), (address, name, sender) = split(mail.raw), mail.origin
        steps = [(b"K", b""), (b"C", f"{name}\x004\x00\x19{address}\0".encode())]
        steps += [(b"H", f"{name}\0".encode())]
        steps += [(b"M", f"<{sender}>\0".encode()), (b"R", f"<{USER}>\0".encode())]
        steps += [(b"L", b"%s\0%s\0" % field) for field in fields] + [(b"N", b"")]
        steps += [(b"B", body[start : start + 65535]) for start in range(0, len(body), 65535)] + [(b"E", b"")]
        return b"".join(self._packet(*step) for step in steps)

    def send(self, packets: bytes) -> None:
        self._connection.sendall(packets)
        while (answer := self._reply()[:1]) not in b"acrdy":
            assert answer != b"t", "the filter failed"

    def _packet(self, command: bytes, data: bytes) -> bytes:
        declined, unanswered = self._BITS.get(command, (0, 0))
        if self._steps & declined:
            return b""
        assert self._steps & unanswered == unanswered, f"the filter wants to answer {command!r}"
        return struct.pack("!I", len(data) + 1) + command + data

    def _reply(self) -> bytes:
        return self._replies.read(struct.unpack("!I", self._replies.read(4))[0])


class Smtp(_Session):
    """Pipelines on a kept connection, as Postfix does for a content filter."""

    TITLE = "SMTP proxy into `smtp-sink`"

    def __init__(self, port: int) -> None:
        super().__init__(port)
        self._expect(b"220")
        self._connection.sendall(b"EHLO client.example\r\n")
        self._expect(b"250")

    def request(self, mail: Mail) -> bytes:
        return encode_data(to_crlf(_as_received(mail)))

    def send(self, data: bytes) -> None:
        self._connection.sendall(f"MAIL FROM:<ann@example.org>\r\nRCPT TO:<{USER}>\r\nDATA\r\n".encode())
        self._expect(b"250", b"250", b"354")
        self._connection.sendall(data)
        self._expect(b"250")

    def _expect(self, *codes: bytes) -> None:
        for code in codes:
            while (line := self._replies.readline())[3:4] == b"-":
                pass
            assert line.startswith(code), line


Protocol = type[Spamc | Milter | Smtp]


def _together(senders: Sequence[Send], work: Callable[[Send], None]) -> None:
    with ThreadPoolExecutor(len(senders)) as threads:
        list(threads.map(work, senders))


def throughput(senders: Sequence[Send], requests: Sequence[bytes]) -> float:
    """Messages a second, with each sender sending its next as soon as it has an answer."""
    waiting = iter(requests)

    def work(send: Send) -> None:
        for request in waiting:
            send(request)

    started = time.perf_counter()
    _together(senders, work)
    return len(requests) / (time.perf_counter() - started)


def deliver(protocol: Protocol, port: int, load: Sequence[Mail], clients: int = CLIENTS) -> Delivery:
    """Only the sending is timed: the requests are made, and the kept connections opened, before."""
    replies = []
    with ExitStack() as stack:
        senders = [stack.enter_context(closing(protocol(port))) for _ in range(clients)]
        sends = [lambda request, one=one: replies.append(one.send(request)) for one in senders]
        return Delivery(len(load) / throughput(sends, [*map(senders[0].request, load)]), replies)


def arrivals(rate: float) -> Iterator[float]:
    chance, moment = random.Random(0), time.perf_counter() + 0.1
    for _ in count():
        yield (moment := moment + chance.expovariate(rate))


def latencies(senders: Sequence[Send], requests: Sequence[bytes], rate: float) -> list[float]:
    """Seconds from when each message was due, so that a stall counts for all that it delays."""
    waiting, seconds = iter(list(zip(requests, arrivals(rate), strict=False))), []

    def work(send: Send) -> None:
        for request, due in waiting:
            time.sleep(max(due - time.perf_counter(), 0))
            send(request)
            seconds.append(time.perf_counter() - due)

    _together(senders, work)
    return seconds
