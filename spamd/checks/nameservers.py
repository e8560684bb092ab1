"""One question to the resolvers, over UDP and then TCP. No search domains and no hosts file are used."""

import asyncio
import re
import socket
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

import dns.exception
import dns.flags
import dns.message
import dns.name
import dns.rcode
import dns.rdata
import dns.rdatatype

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


def choose(servers: Sequence[Address] | None) -> list[Address]:
    return of_the_system() if servers is None else list(servers)


def of_the_system() -> list[Address]:
    """This machine, if none is named (resolv.conf(5))."""
    hosts = []
    with suppress(OSError):
        hosts = re.findall(r"(?m)^nameserver[ \t]+([^\s#;]+)", RESOLV_CONF.read_text(errors="replace"))
    return [Address(host, 53) for host in hosts or ["127.0.0.1"]]


async def ask(servers: list[Address], question: Question, seconds: float) -> Reply:
    """Moves the server that answers to the front of `servers`."""
    waiting = (servers * TRIES)[: max(TRIES, len(servers))]
    tries: dict[asyncio.Task[Reply], Address] = {}
    failure = UNREACHABLE
    try:
        async with asyncio.timeout(seconds):
            while waiting or tries:
                if waiting:
                    server = waiting.pop(0)
                    tries[asyncio.create_task(_ask_one(server, question))] = server
                done, _ = await asyncio.wait(tries, timeout=TRY_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    server, reply = tries.pop(task), task.result()
                    if reply.answer:
                        servers.sort(key=server.__ne__)
                        return reply
                    waiting = [other for other in waiting if other != server]
                    failure = failure if reply is UNREACHABLE else reply
    except TimeoutError:
        return SILENCE if failure is UNREACHABLE else failure
    finally:
        for task in tries:
            task.cancel()
    return failure


async def _ask_one(server: Address, question: Question) -> Reply:
    name, kind = question
    wanted = dns.name.Name([label.encode() for label in name.split(".") if label] + [b""])
    try:
        for _ in range(MAX_ALIASES):
            query = dns.message.make_query(wanted, kind, use_edns=0, payload=UDP_BYTES)
            response = await _exchange(server, query)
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
                wanted = chain.canonical_name
            elif absent.exists and dns.rdatatype.NS in authorities:  # RFC 2308 2.2
                return Reply(None, FAILURE_SECONDS, "a referral")
            else:
                return Reply(absent, FAILURE_SECONDS)
        return Reply(None, FAILURE_SECONDS, "too many aliases")
    except OSError:
        return UNREACHABLE
    except (dns.exception.DNSException, EOFError, struct.error):
        return Reply(None, FAILURE_SECONDS, "an answer that is malformed or too long")


async def _exchange(server: Address, query: dns.message.Message) -> dns.message.QueryMessage:
    request = query.to_wire()
    family, *_, address = socket.getaddrinfo(server.host, server.port, flags=socket.AI_NUMERICHOST)[0]
    # A socket for each query has a port that a forger must guess (RFC 5452 9.2).
    with socket.socket(family, socket.SOCK_DGRAM) as udp:
        udp.setblocking(False)
        udp.connect(address)
        udp.send(request)
        data = b""
        while data[:2] != request[:2]:  # the id
            data = await asyncio.get_running_loop().sock_recv(udp, MAX_BYTES)
    _, flags, *_ = struct.unpack_from("!6H", data)
    if flags & dns.flags.TC:
        data = await _exchange_by_tcp(server, request)
    if len(data) > MAX_BYTES or sum(struct.unpack_from("!4H", data, 4)) > MAX_RECORDS:
        raise dns.exception.TooBig
    if not query.is_response(response := dns.message.from_wire(data, ignore_trailing=True)):
        raise dns.exception.FormError
    return cast(dns.message.QueryMessage, response)


async def _exchange_by_tcp(server: Address, request: bytes) -> bytes:
    """RFC 7766 8."""
    reader, writer = await asyncio.open_connection(server.host, server.port)
    try:
        writer.write(len(request).to_bytes(2) + request)
        return await reader.readexactly(int.from_bytes(await reader.readexactly(2)))
    finally:
        writer.close()


def _text(record: dns.rdata.Rdata) -> str:
    if hasattr(record, "strings"):
        return b"".join(record.strings).decode("latin-1")
    if (host := getattr(record, "exchange", None) or getattr(record, "target", None)) is not None:
        return b".".join(host.labels[:-1]).lower().decode("latin-1")
    return record.to_text()
