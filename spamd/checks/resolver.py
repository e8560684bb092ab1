"""DNS for the checks, and its cache. An answer comes within three seconds, or DnsError is raised.

Commands import this file and ask nothing, so the slow imports are in `queries.py` and `nameservers.py`.
"""

import time
from collections import OrderedDict
from ipaddress import ip_address
from typing import NamedTuple

from spamd.config import Dns

CACHE_BYTES = 8 * 2**20
ENTRY_BYTES, RECORD_BYTES = 500, 60  # what Python needs beside the text

Question = tuple[str, str]  # a name, and a type of record


class DnsError(Exception):
    """No answer: a time-out, a failure or a refusal. It is never evidence of anything."""


class Answer(NamedTuple):
    records: tuple[str, ...]
    exists: bool = True  # False for NXDOMAIN


class Reply(NamedTuple):
    answer: Answer | None
    seconds: float = 0  # for which it may be kept
    fault: str = ""  # why there is no answer


class Resolver:
    """For one event loop. It opens nothing before it is started or asked."""

    def __init__(self, settings: Dns) -> None:
        self.is_on = settings.servers != ()
        self._cache = _Cache()
        self._queries = None
        if self.is_on:
            from spamd.checks.queries import Queries

            self._queries = Queries(settings.servers, self._cache.put)

    def start(self) -> None:
        """Finds out now whether the servers answer, so that the first message need not."""
        if self._queries:
            self._queries.health.probe()

    def close(self) -> None:
        """Whoever still waits gets DnsError."""
        if queries := self._queries:
            self._queries = None
            queries.close()

    async def ask(self, name: str, kind: str, *, afresh: bool = False) -> Answer:
        """`kind` is TXT, A, AAAA, MX or PTR. Aliases are followed.

        The strings of a TXT record are joined, with a character for each byte. MX hosts come by preference.
        Names are in lower case, without the final dot.
        """
        question = name.removesuffix(".").lower(), kind
        if afresh or not (name.isascii() and (reply := self._cache.get(question))):
            if not (name.isascii() and _fits(question[0])):
                return Answer((), exists=False)
            reply = await self._queries.ask(question) if self._queries else Reply(None, fault="DNS is off")
        if reply.answer is None:
            raise DnsError(reply.fault)  # without the name, which may hold a list's key
        return reply.answer


def reverse(address: str) -> str:
    """An IP address as the labels that go before a zone (RFC 5782 2.1 and 2.4)."""
    return ip_address(address).reverse_pointer.rsplit(".", 2)[0]


def _fits(name: str) -> bool:
    """RFC 1035 2.3.4."""
    return len(name) <= 253 and all(0 < len(label) <= 63 for label in name.split("."))


class _Cache:
    """When it is full, what was used longest ago goes."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Question, tuple[Reply, float, int]] = OrderedDict()
        self._bytes = 0

    def get(self, question: Question) -> Reply | None:
        entry = self._entries.get(question)
        if entry is None or entry[1] <= time.monotonic():
            return None
        self._entries.move_to_end(question)
        return entry[0]

    def put(self, question: Question, reply: Reply) -> None:
        if old := self._entries.pop(question, None):
            self._bytes -= old[2]
        records = reply.answer.records if reply.answer else ()
        size = ENTRY_BYTES + len(question[0]) + sum(RECORD_BYTES + len(record) for record in records)
        self._entries[question] = reply, time.monotonic() + reply.seconds, size
        self._bytes += size
        while self._bytes > CACHE_BYTES:
            self._bytes -= self._entries.popitem(last=False)[1][2]
