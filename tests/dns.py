"""A real DNS server on loopback, which answers from a table and fails on demand.

dns.add("example.org", "TXT", "v=spf1 -all")
site.env["SPAMD_DNS__SERVERS"] = dns.address
"""

import asyncio
import socket
import threading
from contextlib import suppress

import pytest
from dnslib import AAAA, CNAME, MX, PTR, QTYPE, RCODE, RD, RR, SOA, A, DNSLabel, DNSRecord

from tests.support import free_port

TIMEOUT, SERVFAIL, REFUSED, NXDOMAIN = "TIMEOUT", "SERVFAIL", "REFUSED", "NXDOMAIN"


def _bytes(text):
    return text if isinstance(text, bytes) else text.encode("latin-1")


def _label(name):
    return DNSLabel([label for label in _bytes(name).split(b".") if label])


def _key(name):
    return name.lower().removesuffix(".")


def _text(value):
    """One string of any length, or a list of strings."""
    strings = map(_bytes, value if isinstance(value, list | tuple) else [value])
    pieces = [text[at : at + 255] for text in strings for at in range(0, len(text) or 1, 255)] or [b""]
    return RD(b"".join(bytes([len(piece)]) + piece for piece in pieces))


def _exchanger(value):
    """A host, or a preference and a host."""
    preference, host = (10, value) if isinstance(value, str) else value
    return MX(_label(host), preference)


_DATA = {
    "A": A,
    "AAAA": lambda address: AAAA(tuple(socket.inet_pton(socket.AF_INET6, address))),
    "CNAME": lambda name: CNAME(_label(name)),
    "MX": _exchanger,
    "PTR": lambda name: PTR(_label(name)),
    "TXT": _text,
}


class DnsServer:
    """A name that is not in the table does not exist. `*.example.org` stands for all names below that."""

    def __init__(self):
        self.queries = []  # the name and type of each, but for the probes that ask for the root
        self.probes = 0
        self.delay = 0  # seconds before each answer
        self.fault = None  # TIMEOUT, SERVFAIL, REFUSED or NXDOMAIN, for every query
        self.unknown = NXDOMAIN  # for the names that are not in the table
        self.clear()
        self._loop, self._stop, self._ready = asyncio.new_event_loop(), asyncio.Event(), threading.Event()
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=(self._run(),), daemon=True
        )
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def clear(self):
        self._records, self._faults = {}, {}

    def add(self, name, kind, *values, ttl=300):
        """With no values the name exists, and has no such record."""
        records = self._records.setdefault(_key(name), {}).setdefault(kind, [])
        records += [(value, ttl) for value in values]

    def remove(self, name):
        self._records.pop(_key(name), None)
        self._faults.pop(_key(name), None)

    def fail(self, name, fault=TIMEOUT):
        """For each type of which the name has no record."""
        self._faults[_key(name)] = fault

    def count(self, name, kind=None):
        return sum(asked == _key(name) and kind in (None, its_kind) for asked, its_kind in self.queries)

    def __enter__(self):
        self._thread.start()
        assert self._ready.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()

    def _find(self, table, name):
        labels = name.split(".")
        patterns = [name] + [".".join(["*", *labels[start:]]) for start in range(1, len(labels))]
        return next((table[pattern] for pattern in patterns if pattern in table), None)

    def _resolve(self, name, kind, reply):
        """Adds the records to the reply, and returns the fault if there is one."""
        for _ in range(8):
            records = self._find(self._records, name)
            found = kind if (records or {}).get(kind) else "CNAME"
            if not (values := (records or {}).get(found)):
                return self._find(self._faults, name) or (self.unknown if records is None and name else None)
            for value, ttl in values:
                reply.add_answer(RR(_label(name), getattr(QTYPE, found), ttl=ttl, rdata=_DATA[found](value)))
            if found == kind:
                return None
            name = _key(values[0][0])
        return SERVFAIL  # a loop of aliases

    def _answer(self, data, is_udp):
        query = DNSRecord.parse(data)
        name, kind = b".".join(query.q.qname.label).lower().decode("latin-1"), QTYPE[query.q.qtype]
        if name:
            self.queries.append((name, kind))
        else:
            self.probes += 1
        reply = query.reply()
        fault = self.fault or self._resolve(name, kind, reply)
        if fault == TIMEOUT:
            return None
        reply.header.rcode = getattr(RCODE, fault or "NOERROR")
        if not reply.rr and fault in (None, NXDOMAIN):
            reply.add_auth(RR(".", QTYPE.SOA, ttl=300, rdata=SOA("ns.test", "root.test", (1, 1, 1, 1, 300))))
        if is_udp and len(reply.pack()) > (query.ar[0].rclass if query.ar else 512):  # EDNS gives a size
            reply = query.reply()
            reply.header.tc = 1
        return bytes(reply.pack())

    def _read_datagram(self, udp):
        def send():
            with suppress(OSError):
                udp.sendto(answer, client)

        data, client = udp.recvfrom(4096)
        if answer := self._answer(data, is_udp=True):
            self._loop.call_later(self.delay, send)

    async def _read_stream(self, reader, writer):
        with suppress(EOFError, OSError, asyncio.CancelledError):
            while data := await reader.readexactly(int.from_bytes(await reader.readexactly(2))):
                if answer := self._answer(data, is_udp=False):
                    await asyncio.sleep(self.delay)
                    writer.write(len(answer).to_bytes(2) + answer)
        writer.close()

    async def _run(self):
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
            udp.bind(("127.0.0.1", self.port))
            self._loop.add_reader(udp, self._read_datagram, udp)
            tcp = await asyncio.start_server(self._read_stream, "127.0.0.1", self.port)
            self._ready.set()
            await self._stop.wait()
            self._loop.remove_reader(udp)
            tcp.close()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0.001)


@pytest.fixture
def dns():
    with DnsServer() as server:
        yield server
