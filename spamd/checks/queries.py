"""The queries that are on their way, and whether the resolvers work at all."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from functools import partial

from spamd.checks import nameservers
from spamd.checks.nameservers import SILENCE, UNREACHABLE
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
        self._open: dict[Question, tuple[asyncio.Task[Reply], list[asyncio.Future[Reply]]]] = {}
        self._sent: dict[Question, float] = {}  # and when, oldest first
        self._door = asyncio.Lock()

    async def ask(self, question: Question) -> Reply:
        if question not in self._open:
            self.health.probe()
            if self.health.is_silent:
                return DOWN
            task = asyncio.create_task(self._send(question))
            task.add_done_callback(partial(self._finish, question))
            self._open[question] = task, []
        self._open[question][1].append(waiter := asyncio.get_running_loop().create_future())
        return await waiter

    def close(self) -> None:
        self.health.close()
        self._give_up()

    async def _send(self, question: Question) -> Reply:
        deadline = time.monotonic() + QUERY_SECONDS
        async with self._door:
            await self._make_room()
            self._sent[question] = now = time.monotonic()
        if now >= deadline:
            return GIVEN_UP
        return self.health.weigh(await nameservers.ask(self.health.servers, question, deadline - now))

    async def _make_room(self) -> None:
        """Slow queries give way, so that a sender's dead domains cannot hold up other mail."""
        while len(self._sent) >= MAX_SENT:
            oldest, since = next(iter(self._sent.items()))
            task = self._open[oldest][0]
            if (left := since + PATIENCE_SECONDS - time.monotonic()) > 0:
                await asyncio.wait([task], timeout=left)
            else:
                task.cancel()
                del self._sent[oldest]

    def _finish(self, question: Question, task: asyncio.Task[Reply]) -> None:
        self._sent.pop(question, None)
        _, waiters = self._open.pop(question)
        reply = GIVEN_UP
        if not task.cancelled():
            if error := task.exception():
                log.error("a DNS query failed: %r", error)
            else:
                self._keep(question, reply := task.result())
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(reply)

    def _give_up(self) -> None:
        for task, _ in self._open.values():
            task.cancel()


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
