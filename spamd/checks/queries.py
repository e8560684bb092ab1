"""The queries that are on their way, and whether the resolvers work at all."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from spamd.checks import nameservers
from spamd.checks.nameservers import SILENCE, UNREACHABLE, Query
from spamd.checks.resolver import Question, Reply
from spamd.config import Address

QUERY_SECONDS = 3.0
MAX_SENT = 512  # queries at once
PATIENCE_SECONDS = 0.5  # when there are that many, one of this age gives way to a new one
ROOT = ("", "NS")  # the probe: every resolver knows it, and no sender has a say in it
PROBE_SECONDS = 2.0
PROBE_PAUSE_SECONDS = 2.0
MAX_MISSES = 24  # names that a resolver without the root may deny before it has known one

GIVEN_UP = Reply(None, fault="given up")
DOWN = Reply(None, fault="the resolver does not work")

log = logging.getLogger("spamd")


class Queries:
    """Those who ask the same share one query, which goes on if they stop waiting."""

    def __init__(self, servers: Sequence[Address] | None, keep: Callable[[Question, Reply], None]) -> None:
        self.health, self._keep = Health(servers, self._give_up), keep
        self._waiters: dict[Question, list[asyncio.Future[Reply]]] = {}
        self._queued: deque[tuple[Question, float]] = deque()  # and its deadline
        self._sent: dict[Question, tuple[Query, float]] = {}  # and when, oldest first
        self._patience: asyncio.TimerHandle | None = None

    async def ask(self, question: Question) -> Reply:
        waiter: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        if question in self._waiters:
            self._waiters[question].append(waiter)
            return await waiter
        self.health.probe()
        if self.health.is_silent:
            return DOWN
        self._waiters[question] = [waiter]
        self._queued.append((question, time.monotonic() + QUERY_SECONDS))
        self._send_queued()
        return await waiter

    def close(self) -> None:
        self.health.close()
        self._give_up()

    def _send_queued(self) -> None:
        while self._queued and self._make_room():
            question, deadline = self._queued.popleft()
            if (now := time.monotonic()) < deadline:
                query = Query(self.health.servers, question, deadline, partial(self._take, question))
                self._sent[question] = query, now
            else:
                self._finish(question, GIVEN_UP)

    def _make_room(self) -> bool:
        """Slow queries give way, so that a sender's dead domains cannot hold up other mail."""
        if len(self._sent) < MAX_SENT:
            return True
        oldest, (_, since) = next(iter(self._sent.items()))
        if (left := since + PATIENCE_SECONDS - time.monotonic()) <= 0:
            self._finish(oldest, GIVEN_UP)
        elif not self._patience:
            self._patience = asyncio.get_running_loop().call_later(left, self._lose_patience)
        return left <= 0

    def _lose_patience(self) -> None:
        self._patience = None
        self._send_queued()

    def _take(self, question: Question, reply: Reply) -> None:
        self._keep(question, reply := self.health.weigh(reply))
        self._finish(question, reply)
        self._send_queued()

    def _finish(self, question: Question, reply: Reply) -> None:
        if sent := self._sent.pop(question, None):
            sent[0].close()
        for waiter in self._waiters.pop(question):
            if not waiter.done():
                waiter.set_result(reply)

    def _give_up(self) -> None:
        self._queued.clear()
        for question in [*self._waiters]:
            self._finish(question, GIVEN_UP)


class Health:
    """Only the probe can find the resolvers silent, so no sender's dead domain turns the checks off.

    A resolver that denies or refuses the root may have zones of its own. It is asked, which costs no time,
    but if it knows no name at all, its word that a name does not exist is not believed.
    """

    def __init__(self, servers: Sequence[Address] | None, on_silence: Callable[[], None]) -> None:
        self._named, self._on_silence = servers, on_silence
        self.servers = nameservers.choose(servers)
        self.is_silent = False
        self._knows_root: bool | None = None
        self._misses: int | None = 0  # None once it has known a name
        self._is_heard, self._fault = False, ""
        self._probing: asyncio.Task[None] | None = None
        self._probe_again_at = 0.0

    def probe(self) -> None:
        """In the background, unless that was just done."""
        if time.monotonic() >= self._probe_again_at and (not self._probing or self._probing.done()):
            self._probing = asyncio.create_task(self._probe_until_heard())

    def close(self) -> None:
        if self._probing:
            self._probing.cancel()

    def weigh(self, reply: Reply) -> Reply:
        """What a reply is worth, from a resolver in this state."""
        if reply in (SILENCE, UNREACHABLE):
            self.probe()
            return reply
        self._is_heard = True
        if reply.answer and reply.answer.records:
            self._misses = None
            self._report("")
        if self._knows_root or self._misses is None:
            return reply
        self._misses += 1
        if self._knows_root is None or self._misses <= MAX_MISSES:
            return reply._replace(seconds=0)
        self._report("knows no name")
        return DOWN

    async def _probe_until_heard(self) -> None:
        while True:
            self._is_heard = False
            if set(servers := nameservers.choose(self._named)) != set(self.servers):  # the system's changed
                self.servers = servers
            reply = await nameservers.ask(self.servers, ROOT, PROBE_SECONDS)
            if self._is_heard or reply not in (SILENCE, UNREACHABLE):
                break
            self.is_silent = True
            self._report("does not answer")
            self._on_silence()
            await asyncio.sleep(PROBE_PAUSE_SECONDS)
        knows_root = bool(reply.answer and reply.answer.exists)
        if self._knows_root and not knows_root:  # it had more than zones of its own, so it has broken
            self._misses = MAX_MISSES
        if knows_root or self.is_silent:
            self._report("")
        self.is_silent, self._knows_root = False, knows_root
        self._probe_again_at = time.monotonic() + PROBE_PAUSE_SECONDS

    def _report(self, fault: str) -> None:
        if bool(fault) != bool(self._fault):
            where = ", ".join(map(str, self.servers))
            if fault:
                log.warning("DNS at %s %s: mail is judged without the network checks", where, fault)
            else:
                log.info("DNS at %s works again", where)
        self._fault = fault
