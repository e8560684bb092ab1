"""The load: one client for each protocol, used for spamd and its peer alike, on loopback only."""

import random
import re
import socket
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from spamd.mail.headers import to_crlf
from spamd.protocols.smtp.wire import encode_data

Send = Callable[[bytes], object]  # sends one prepared message, and returns after its answer
USER = "bob@example.com"


def connect(port: int) -> socket.socket:
    connection = socket.socket()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 60, 0))
    connection.connect(("127.0.0.1", port))
    return connection


class Spamc:
    def __init__(self, port: int) -> None:
        self._port = port

    @staticmethod
    def prepare(raw: bytes, user: str = USER, verb: str = "CHECK", headers: str = "") -> bytes:
        return (
            f"{verb} SPAMC/1.5\r\nUser: {user}\r\n{headers}Content-length: {len(raw)}\r\n\r\n".encode() + raw
        )

    def send(self, request: bytes) -> bytes:
        with connect(self._port) as connection:
            connection.sendall(request)
            reply = b"".join(iter(lambda: connection.recv(65536), b""))
        assert b" 0 EX_OK" in reply[:20], reply
        return reply


class Milter:
    """Plays Postfix's side, with many messages on one connection."""

    # For each step, the bits by which a filter declines it, and by which it declines to answer it.
    _BITS = {b"C": (0x1, 0x1000), b"M": (0x4, 0x4000), b"R": (0x8, 0x8000), b"L": (0x20, 0x80)}  # noqa: RUF012
    _BITS |= {b"N": (0x40, 0x40000), b"B": (0x10, 0x80000), b"E": (0, 0)}

    def __init__(self, port: int) -> None:
        self._connection = connect(port)
        self._replies = self._connection.makefile("rb")
        self._steps = 0
        self._connection.sendall(self._packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF)))
        self._steps = struct.unpack_from("!III", self._reply(), 1)[2]
        self._connection.sendall(self._packet(b"C", b"client.example\x004\x00\x19192.0.2.1\0"))

    def prepare(self, raw: bytes) -> bytes:
        head, _, body = to_crlf(raw).partition(b"\r\n\r\n")
        fields = re.findall(
            rb"(?m)^([!-9;-~]+):(.*(?:\n[ \t].*)*)", head.replace(b"\r", b"").replace(b"\0", b"")
        )
        steps = [(b"M", b"<ann@example.org>\0"), (b"R", f"<{USER}>\0".encode())]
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


class Smtp:
    """Pipelines on a kept connection, as Postfix does for a content filter."""

    def __init__(self, port: int) -> None:
        self._connection = connect(port)
        self._replies = self._connection.makefile("rb")
        self._expect(b"220")
        self._connection.sendall(b"EHLO client.example\r\n")
        self._expect(b"250")

    @staticmethod
    def prepare(raw: bytes) -> bytes:
        return encode_data(to_crlf(raw))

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
