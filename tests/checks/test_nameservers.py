"""Responses that the usual test server never gives, from a server on loopback that follows a script."""

import asyncio

import pytest
from dnslib import CNAME, EDNS0, NS, QTYPE, RCODE, RD, RR, SOA, A, DNSRecord

from spamd.checks import nameservers
from spamd.checks.nameservers import MALFORMED, SILENCE, TOO_MANY_ALIASES, UNREACHABLE
from spamd.checks.resolver import Answer, Reply
from spamd.config import Address
from tests.support import free_port

NAME, IP = "a.example", "192.0.2.1"
FOUND = Reply(Answer((IP,)), 60)


def record(data, name=NAME, ttl=60, **more):
    return RR(name, getattr(QTYPE, type(data).__name__), ttl=ttl, rdata=data, **more)


def zone(ttl, minimum):
    return record(SOA("ns.example", "root.example", (1, 1, 1, 1, minimum)), "example", ttl)


def response(query, *answers, authority=(), more=(), **header):
    reply = DNSRecord.parse(query).reply()
    reply.add_answer(*answers)
    reply.add_auth(*authority)
    reply.add_ar(*more)
    for name, value in header.items():
        setattr(reply.header, name, value)
    return bytes(reply.pack())


class Scripted(asyncio.DatagramProtocol):
    def __init__(self, script):
        self.script, self.seen = script, []

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, client):
        self.seen.append((query, client[1]))
        for datagram in self.script(query):
            self.transport.sendto(datagram, client)


async def ask(script, seconds=30, seen=None):
    server, address = Scripted(script), ("127.0.0.1", free_port())
    server.seen = [] if seen is None else seen
    transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(lambda: server, address)
    try:
        return await nameservers.ask([Address(*address)], (NAME, "A"), seconds)
    finally:
        transport.close()


@pytest.mark.parametrize(
    ("answers", "rest", "expected"),
    [
        ([record(A(IP), "A.Example")] * 2, {}, FOUND),
        ([record(A("192.0.2.9"), "other.example"), record(A(IP))], {}, FOUND),
        ([record(A(IP), "b.example", 900), record(CNAME("b.example"))], {}, FOUND),
        ([record(A(IP), ttl=10**6)], {}, Reply(FOUND.answer, 3600)),
        ([record(A(IP), ttl=2**31)], {}, Reply(FOUND.answer, 0)),
        ([], {"authority": [zone(100, 20)]}, Reply(Answer(()), 20)),
        ([], {"authority": [zone(10, 20)], "rcode": RCODE.NXDOMAIN}, Reply(Answer((), False), 10)),
        ([], {"authority": [zone(9000, 9000)]}, Reply(Answer(()), 300)),
        ([], {}, Reply(Answer(()), 5)),
        ([], {"authority": [record(NS("ns.example"), "example")]}, Reply(None, 5, "a referral")),
        ([], {"rcode": RCODE.REFUSED}, Reply(None, 5, "REFUSED")),
        ([], {"more": [EDNS0(ext_rcode=1)]}, Reply(None, 5, "BADVERS")),
        ([record(CNAME(NAME))], {}, MALFORMED),
        ([record(A(IP))], {"rcode": RCODE.NXDOMAIN}, MALFORMED),
        ([record(A(IP))], {"qr": 0}, MALFORMED),
        ([record(A(IP))], {"opcode": 4}, MALFORMED),
        ([RR(NAME, QTYPE.A, rdata=RD(b"12345"))], {}, MALFORMED),
        ([RR(NAME, QTYPE.TXT, rdata=RD(b"\x09short"))], {}, MALFORMED),
        ([], {"tc": 1}, UNREACHABLE),  # it has no TCP
    ],
)
async def test_what_a_response_means(answers, rest, expected):
    assert await ask(lambda query: [response(query, *answers, **rest)]) == expected


async def test_a_response_needs_the_querys_id_and_question():
    def wrong_id_first(query):
        forged = response(query, record(A("192.0.2.9")), id=int.from_bytes(query[:2]) ^ 1)
        return [b"x", forged, response(query, record(A(IP)))]

    assert await ask(wrong_id_first) == FOUND
    assert await ask(lambda query: [response(query.replace(b"example", b"another"))]) == MALFORMED


async def test_a_refusal_may_leave_the_question_out():
    assert await ask(lambda query: [query[:2] + b"\x81\x05" + bytes(8)]) == Reply(None, 5, "REFUSED")


@pytest.mark.parametrize(("last", "expected"), [("a.a.a.a.example.", FOUND), ("", TOO_MANY_ALIASES)])
async def test_aliases_that_the_server_leaves_are_followed_a_few_times(last, expected):
    def script(query):
        name = str(DNSRecord.parse(query).q.qname)
        return [response(query, record(A(IP) if name == last else CNAME(f"a.{name}"), name))]

    assert await ask(script) == expected


async def test_each_try_has_a_port_and_an_id_of_its_own(monkeypatch):
    monkeypatch.setattr(nameservers, "TRY_SECONDS", 0.01)
    seen = []
    assert await ask(lambda query: [response(query, record(A(IP)))] * (len(seen) == 3), seen=seen) == FOUND
    assert len({port for _, port in seen}) == 3
    assert len({query[:2] for query, _ in seen}) > 1
    assert await ask(lambda _: [], 0.05) == SILENCE


@pytest.mark.parametrize("length", [2, 11, 12, 20, 30, -1])
async def test_a_response_that_is_cut_short_is_malformed(length):
    assert await ask(lambda query: [response(query, record(A(IP)))[:length]]) == MALFORMED
