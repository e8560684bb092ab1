"""One question to the resolvers, over UDP and then TCP. No search domains and no hosts file are used.

It runs on the loop's callbacks, since tasks and their time-outs would cost more than the query.
"""

import asyncio
import re
import socket
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import cast

import dns.exception
import dns.flags
import dns.message
import dns.name
import dns.rcode
import dns.rdata
import dns.rdatatype
from dns.message import QueryMessage
from dns.name import Name

from spamd.checks.resolver import Answer, Question, Reply
from spamd.config import Address

RESOLV_CONF = Path("/etc/resolv.conf")
TRIES, TRY_SECONDS = 3, 0.6  # a new try starts after this long, and the earlier ones go on listening
UDP_BYTES = 1232  # fits any link without fragments
MAX_BYTES, MAX_RECORDS = 2**15, 300  # of one answer, whose size a sender chooses
POSITIVE_SECONDS, NEGATIVE_SECONDS, FAILURE_SECONDS = 3600, 300, 5  # the longest that each is kept
MAX_ALIASES = 4  # followed here, for a server that leaves that to its client

SILENCE = Reply(None, FAILURE_SECONDS, "no answer")
UNREACHABLE = Reply(None, 0, "not reachable")
MALFORMED = Reply(None, FAILURE_SECONDS, "an answer that is malformed or too long")
TOO_MANY_ALIASES = Reply(None, FAILURE_SECONDS, "too many aliases")


def choose(servers: Sequence[Address] | None) -> list[Address]:
    return of_the_system() if servers is None else list(servers)


def of_the_system() -> list[Address]:
    """This machine, if none is named (resolv.conf(5))."""
    hosts = []
    with suppress(OSError):
        hosts = re.findall(r"(?m)^nameserver[ \t]+([^\s#;]+)", RESOLV_CONF.read_text(errors="replace"))
    return [Address(host, 53) for host in hosts or ["127.0.0.1"]]


async def ask(servers: list[Address], question: Question, seconds: float) -> Reply:
    replies: asyncio.Queue[Reply] = asyncio.Queue()
    query = Query(servers, question, time.monotonic() + seconds, replies.put_nowait)
    try:
        return await replies.get()
    finally:
        query.close()


class Query:
    """Calls `on_reply` later and once, unless it is closed. Moves the server that answers to the front."""

    def __init__(
        self, servers: list[Address], question: Question, deadline: float, on_reply: Callable[[Reply], None]
    ) -> None:
        self._servers, self._deadline, self._on_reply = servers, deadline, on_reply
        name, self._kind = question
        self._name = Name([label.encode() for label in name.split(".") if label] + [b""])
        self._waiting = (servers * TRIES)[: max(TRIES, len(servers))]
        self._tries: list[_Try] = []
        self._failure = UNREACHABLE
        self._try_next()

    def close(self) -> None:
        self._timer.cancel()
        while self._tries:
            self._tries.pop().close()

    def _try_next(self) -> None:
        if self._waiting:
            self._tries.append(_Try(self._waiting.pop(0), self._name, self._kind, self._take))
        left = self._deadline - time.monotonic()
        step = (TRY_SECONDS, self._try_next) if left > TRY_SECONDS else (left, self._time_out)
        self._timer = asyncio.get_running_loop().call_later(*step)

    def _take(self, done: "_Try", reply: Reply) -> None:
        self._tries.remove(done)
        if reply.answer:
            self._servers.sort(key=done.server.__ne__)
            self._end(reply)
            return
        self._waiting = [other for other in self._waiting if other != done.server]
        self._failure = self._failure if reply is UNREACHABLE else reply
        if self._waiting:
            self._timer.cancel()
            self._try_next()
        elif not self._tries:
            self._end(self._failure)

    def _time_out(self) -> None:
        self._end(SILENCE if self._failure is UNREACHABLE else self._failure)

    def _end(self, reply: Reply) -> None:
        self.close()
        self._on_reply(reply)


class _Try:
    """At one server. Calls `on_reply` later and once, unless it is closed."""

    def __init__(
        self, server: Address, name: Name, kind: str, on_reply: Callable[["_Try", Reply], None]
    ) -> None:
        self.server, self._kind, self._on_reply = server, kind, on_reply
        self._loop, self._names = asyncio.get_running_loop(), 0
        self._udp: socket.socket | None = None
        self._pending: asyncio.Task[None] | asyncio.Handle | None = None
        self._send(name)

    def close(self) -> None:
        if self._udp:
            self._loop.remove_reader(self._udp.fileno())
            self._udp.close()
        if self._pending:
            self._pending.cancel()
        self._udp = self._pending = None

    def _send(self, name: Name) -> None:
        self._names += 1
        self._query = dns.message.make_query(name, self._kind, use_edns=0, payload=UDP_BYTES)
        self._request = self._query.to_wire()
        try:
            family, address = (_locate if "%" in self.server.host else _remembered_place)(self.server)
            # A socket for each query has a port that a forger must guess (RFC 5452 9.2).
            self._udp = udp = socket.socket(family, socket.SOCK_DGRAM)
            udp.setblocking(False)
            udp.connect(address)
            udp.send(self._request)
            self._loop.add_reader(udp.fileno(), self._receive, udp)
        except OSError:
            self._pending = self._loop.call_soon(self._end, UNREACHABLE)

    def _receive(self, udp: socket.socket) -> None:
        try:
            data = udp.recv(MAX_BYTES)
        except BlockingIOError:
            return
        except OSError:
            self._end(UNREACHABLE)
            return
        if data[:2] == self._request[:2]:  # the id
            self.close()
            if int.from_bytes(data[2:4]) & dns.flags.TC:
                self._pending = asyncio.create_task(self._ask_by_tcp())
            else:
                self._read(data)

    async def _ask_by_tcp(self) -> None:
        try:
            data = await _exchange_by_tcp(self.server, self._request)
        except OSError:
            self._end(UNREACHABLE)
        except EOFError:
            self._end(MALFORMED)
        else:
            self._read(data)

    def _read(self, data: bytes) -> None:
        try:
            outcome = _outcome(_response_to(self._query, data))
        except (dns.exception.DNSException, struct.error):
            outcome = MALFORMED
        if isinstance(outcome, Reply):
            self._end(outcome)
        elif self._names < MAX_ALIASES:
            self._send(outcome)
        else:
            self._end(TOO_MANY_ALIASES)

    def _end(self, reply: Reply) -> None:
        self.close()
        self._on_reply(self, reply)


def _locate(server: Address) -> tuple[socket.AddressFamily, tuple[object, ...]]:
    family, *_, address = socket.getaddrinfo(server.host, server.port, flags=socket.AI_NUMERICHOST)[0]
    return family, address


_remembered_place = lru_cache(16)(_locate)  # not for fe80::1%eth0, since an interface's number may change


def _response_to(query: QueryMessage, data: bytes) -> QueryMessage:
    if len(data) > MAX_BYTES or sum(struct.unpack_from("!4H", data, 4)) > MAX_RECORDS:
        raise dns.exception.TooBig
    if not query.is_response(response := dns.message.from_wire(data, ignore_trailing=True)):
        raise dns.exception.FormError
    return cast(QueryMessage, response)


def _outcome(response: QueryMessage) -> Reply | Name:
    """The reply, or else the name that an alias leaves to be asked about."""
    if (code := response.rcode()) not in (dns.rcode.NOERROR, dns.rcode.NXDOMAIN):
        return Reply(None, FAILURE_SECONDS, dns.rcode.to_text(code))
    chain = response.resolve_chaining()
    if chain.answer:
        records = sorted(chain.answer, key=lambda record: getattr(record, "preference", 0))
        return Reply(Answer(tuple(map(_text, records))), min(chain.minimum_ttl, POSITIVE_SECONDS))
    absent = Answer((), exists=code == dns.rcode.NOERROR)
    authorities = {records.rdtype for records in response.authority}
    if dns.rdatatype.SOA in authorities:  # RFC 2308 5
        return Reply(absent, min(chain.minimum_ttl, NEGATIVE_SECONDS))
    if absent.exists and chain.cnames:
        return chain.canonical_name
    if absent.exists and dns.rdatatype.NS in authorities:  # RFC 2308 2.2
        return Reply(None, FAILURE_SECONDS, "a referral")
    return Reply(absent, FAILURE_SECONDS)


def _text(record: dns.rdata.Rdata) -> str:
    if hasattr(record, "strings"):
        return b"".join(record.strings).decode("latin-1")
    if (host := getattr(record, "exchange", None) or getattr(record, "target", None)) is not None:
        return b".".join(host.labels[:-1]).lower().decode("latin-1")
    return record.to_text()


async def _exchange_by_tcp(server: Address, request: bytes) -> bytes:
    """RFC 7766 8."""
    reader, writer = await asyncio.open_connection(server.host, server.port)
    try:
        writer.write(len(request).to_bytes(2) + request)
        return await reader.readexactly(int.from_bytes(await reader.readexactly(2)))
    finally:
        writer.close()
