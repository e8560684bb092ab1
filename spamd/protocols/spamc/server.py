"""The SPAMC listener, for `spamc`, Exim and whatever else speaks to SpamAssassin's daemon.

An ordinary request is judged and answered inside `data_received`. Only TELL or a large message needs a
task. After an error the client still has the message, and decides for itself to pass or to defer it.
"""

import asyncio
import logging
from time import monotonic
from typing import cast

from spamd import SpamdError
from spamd.protocols.clients import Client, Clients, Refusal, close_now, peer_of
from spamd.protocols.spamc import wire
from spamd.protocols.spamc.wire import Refused, Request, Status

log = logging.getLogger("spamd")


class Spamc(asyncio.Protocol, Client):
    _transport: asyncio.Transport
    _peer = ""
    _reading = True
    _input_ended = False
    _closed: asyncio.Event | None = None

    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._reader = wire.RequestReader(clients.new_spool)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._peer = peer_of(transport)
        if refusal := self._clients.admit(self, self._peer, self._clients.may_ask):
            status = Status.EX_TEMPFAIL if refusal is Refusal.FULL else Status.EX_NOPERM
            self._reading = False
            self._answer(Refused(status, refusal).encode())

    def connection_lost(self, error: Exception | None) -> None:
        self._clients.open.discard(self)
        if self._closed:
            self._closed.set()
        elif self._reading and self._reader.request:
            self._reader.request.content.discard()

    @property
    def mid_message(self) -> bool:
        return self._reader.started and (self._reading or self._closed is not None)

    def hang_up(self) -> None:
        close_now(self._transport)

    def data_received(self, data: bytes) -> None:
        if self._reading:
            self.heard_at = monotonic()
            try:
                if request := self._reader.feed(data):
                    self._serve(request)
            except Exception as error:
                self._refuse(error)

    def eof_received(self) -> bool:
        """Most clients close their half after sending, and then read."""
        self._input_ended = True
        if self._reading and self._reader.started:
            try:
                self._serve(self._reader.end())
            except Exception as error:
                self._refuse(error)
        return self.waiting

    def _serve(self, request: Request) -> None:
        self._reading = False
        if request.verb in ("PING", "SKIP"):
            self._answer_early(wire.PONG if request.verb == "PING" else b"")
        elif request.verb == "TELL" and not self._clients.may_tell(self._peer):
            raise Refused(Status.EX_NOPERM, "TELL needs spamc.tell_socket or spamc.tell_networks")
        elif request.verb == "TELL" or request.content.large:
            self.waiting = True
            self._closed = asyncio.Event()
            self._clients.start(self._serve_slowly(request, self._closed))
        else:
            self._answer(self._judge(request))

    async def _serve_slowly(self, request: Request, closed: asyncio.Event) -> None:
        async with self._clients.room_for(request.content):
            try:
                self._answer(await self._learn(request) if request.verb == "TELL" else self._judge(request))
            except Exception as error:
                self._refuse(error)
                return
            finally:
                self.waiting = False
            # The answer may be the whole message, which takes up room until the client has read it.
            try:
                await asyncio.wait_for(closed.wait(), self._clients.limits.relay_seconds)
            except TimeoutError:
                self.hang_up()

    def _judge(self, request: Request) -> bytes:
        raw = _content(request)
        if request.rspamc and request.user:
            return wire.RSPAMC_UNFILTERED
        envelope = request.envelope(raw)
        can_reject = request.rspamc  # only that dialect has a word for it
        if len(envelope.recipients) > self._clients.limits.recipients:
            envelope, can_reject = envelope._replace(recipients=()), False
        scan = self._clients.service.scan(raw, envelope, can_reject=can_reject)
        self._clients.service.record(scan)
        return wire.verdict_reply(request, scan)

    async def _learn(self, request: Request) -> bytes:
        service, lesson, changed = self._clients.service, request.lesson(), False
        if lesson == "forget":
            changed = await service.forget(_content(request), request.user)
        elif lesson:
            changed = await service.report(_content(request), request.user, spam=lesson == "spam")
        return wire.tell_reply(lesson, changed)

    def _answer(self, reply: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(reply)
            self._transport.close()

    def _answer_early(self, reply: bytes) -> None:
        """Closing while the client still sends would reset the connection, and might destroy the reply."""
        if self._input_ended:
            self._answer(reply)
        elif not self._transport.is_closing():
            self._transport.write(reply)
            try:
                self._transport.write_eof()
            except OSError:
                self._transport.abort()

    def _refuse(self, error: Exception) -> None:
        self._reading = False
        if self._reader.request:
            self._reader.request.content.discard()
        if isinstance(error, Refused):
            refused = error
        elif isinstance(error, SpamdError):
            refused = Refused(Status.EX_TEMPFAIL, str(error))
        else:
            log.error("a SPAMC request failed", exc_info=error)
            refused = Refused(Status.EX_SOFTWARE, "the filter failed")
        self._clients.complain(self._peer, refused)
        self._answer_early(refused.encode())


def _content(request: Request) -> bytes:
    raw = request.content.take()
    if request.content.failed:
        raise Refused(Status.EX_TEMPFAIL, "there is no space for the message")
    return raw
