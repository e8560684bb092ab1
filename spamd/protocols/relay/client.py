"""One connection to an SMTP or LMTP server: commands out, replies in, each step within a time limit.

Whatever makes the connection useless closes it and raises `Broken`. Refusals are ordinary replies.
"""

import asyncio
import os
from collections.abc import Sequence
from time import monotonic
from typing import Self, cast

from spamd.config import NextHop
from spamd.protocols import WireError
from spamd.protocols.smtp.wire import Reply, ReplyReader


class Broken(Exception):
    """The message says what the server did, such as "it closed the connection"."""

    def __init__(self, problem: str, *, timed_out: bool = False) -> None:
        super().__init__(problem)
        self.timed_out = timed_out


class SmtpClient(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, seconds: float) -> None:
        self.offered: dict[str, str] = {}  # extensions and their arguments, in upper case
        self.opened_at = self.used_at = monotonic()
        self.broken: Broken | None = None
        self._seconds = seconds
        self._reader = ReplyReader()
        self._replies: list[Reply] = []
        self._expected = 1  # the greeting
        self._waiter: asyncio.Future[None] | None = None
        self._loop, self._waits_until = asyncio.get_running_loop(), 0.0
        self._timer: asyncio.TimerHandle | None = None  # one for many replies, since each is costly

    @classmethod
    async def connect(cls, hop: NextHop, hostname: str, seconds: float) -> Self:
        loop, client, address = asyncio.get_running_loop(), cls(seconds), hop.address
        try:
            async with asyncio.timeout(seconds):
                if address.path:
                    await loop.create_unix_connection(lambda: client, address.path)
                else:
                    await loop.create_connection(lambda: client, address.host, address.port)
        except TimeoutError:
            raise Broken("it did not take the connection in time", timed_out=True) from None
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            raise Broken(f"cannot connect: {os.strerror(number) if number > 0 else error}") from None
        await client._greet(hop.scheme, hostname)
        return client

    async def _greet(self, scheme: str, hostname: str) -> None:
        reply = await self.next_reply()
        if reply.ok:
            [reply] = await self.ask([f"{'LHLO' if scheme == 'lmtp' else 'EHLO'} {hostname}"])
            if reply.ok:
                extensions = (line.upper().partition(" ") for line in reply.text.split("\n")[1:])
                self.offered = {name: arguments for name, _, arguments in extensions}
            elif reply.permanent and scheme == "smtp":
                [reply] = await self.ask([f"HELO {hostname}"])
        if not reply.ok:
            raise self.fail(f"it said {reply}")

    async def ask(self, commands: Sequence[str]) -> list[Reply]:
        """A reply for each command: in one round trip if the server offers PIPELINING."""
        if len(commands) > 1 and "PIPELINING" not in self.offered:
            return [(await self.ask([command]))[0] for command in commands]
        lines = "\r\n".join(commands) + "\r\n"
        self.write(lines.encode(errors="surrogateescape"), replies=len(commands))
        return [await self.next_reply(go_ahead=command == "DATA") for command in commands]

    def write(self, data: bytes, *, replies: int) -> None:
        if self.broken:
            raise self.broken
        if self._transport.is_closing():
            raise self.fail("it closed the connection")
        self._expected += replies
        self._transport.write(data)

    async def next_reply(self, *, go_ahead: bool = False) -> Reply:
        if not self._replies and not self.broken:
            self._waiter, self._waits_until = self._loop.create_future(), monotonic() + self._seconds
            self._timer = self._timer or self._loop.call_later(self._seconds, self._check_time)
            try:
                await self._waiter
            except asyncio.CancelledError:
                self.fail("spamd stopped waiting")
                raise
        if not self._replies:
            raise self.fail("it closed the connection")
        reply = self._replies.pop(0)
        # Above all, a 250 in place of DATA's 354 must never pass for a delivery.
        if reply.code == 421 or (reply.code < 400 and reply.ok == go_ahead):
            raise self.fail(f"it said {reply}")
        return reply

    def quit(self) -> None:
        if not self.broken:
            self.broken = Broken("spamd closed the connection")
            if not self._transport.is_closing():
                self._transport.write(b"QUIT\r\n")
                self._transport.close()

    def fail(self, problem: str, *, timed_out: bool = False) -> Broken:
        if not self.broken:
            self.broken = Broken(problem, timed_out=timed_out)
            self._transport.abort()
        self._wake()
        return self.broken

    def _check_time(self) -> None:
        self._timer = None
        if self._waiter and not self._waiter.done():
            if (left := self._waits_until - monotonic()) > 0:
                self._timer = self._loop.call_later(left, self._check_time)
            else:
                self.fail(f"it gave no answer in {self._seconds:g} s", timed_out=True)

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        self.fail("it closed the connection")

    def data_received(self, data: bytes) -> None:
        try:
            replies = self._reader.feed(data)
        except WireError as error:
            self.fail(str(error))
            return
        for reply in replies:
            if not self._expected:
                # Kept, it would be taken for the answer to the next command.
                self.fail(f"it said {reply}")
                return
            self._expected -= 1
            self._replies.append(reply)
            self._wake()
