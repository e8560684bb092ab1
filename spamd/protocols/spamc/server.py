"""The SPAMC listener, for `spamc`, Exim and whatever else speaks to SpamAssassin's daemon.

After an error the client still has the message, and decides for itself to pass or to defer it.
"""

import asyncio
import logging
from time import monotonic
from typing import cast

from spamd import SpamdError
from spamd.protocols.clients import Client, Clients, Refusal, peer_of
from spamd.protocols.spamc import wire
from spamd.protocols.spamc.wire import Refused, Request, Status

log = logging.getLogger("spamd")


class Spamc(asyncio.Protocol, Client):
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
        """From the start: a client comes with a message, which passes unfiltered if it is cut off."""
        return self._reading or self.waiting or self._closed is not None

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
        else:
            self.waiting = True
            self._clients.start(self._respond(request))

    async def _respond(self, request: Request) -> None:
        async with self._clients.rooms.enter("spamc", request.content):
            try:
                self._answer(await (self._tell if request.verb == "TELL" else self._judge)(request))
            except Exception as error:
                self._refuse(error)
                return
            finally:
                self.waiting = False
            # The answer may be the whole message, which takes up room until the client has read it.
            if self in self._clients.open and self._transport.get_write_buffer_size():
                self._closed = asyncio.Event()
                try:
                    await asyncio.wait_for(self._closed.wait(), self._clients.limits.relay_seconds)
                except TimeoutError:
                    self.hang_up()

    async def _judge(self, request: Request) -> bytes:
        raw = _content(request)
        envelope = request.envelope(raw)
        can_reject = request.rspamc  # only that dialect has a word for it
        if len(envelope.recipients) > self._clients.limits.recipients:
            envelope, can_reject = envelope._replace(recipients=()), False
        scan = await self._clients.pipeline.run(raw, envelope, can_reject=can_reject)
        return wire.verdict_reply(request, scan)

    async def _tell(self, request: Request) -> bytes:
        wish = request.wish()
        if wish and not request.user:  # or whoever may teach would do so as the administrator
            raise Refused(Status.EX_USAGE, "TELL needs a User, the mailbox whose report it is (spamc -u)")
        spam = None if wish == "forget" else wish == "spam"
        changed = bool(wish) and await self._clients.pipeline.tell(_content(request), request.user, spam)
        return wire.tell_reply(wish, changed)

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
        self._clients.log_refusal(self._peer, refused)
        self._answer_early(refused.encode())


def _content(request: Request) -> bytes:
    raw = request.content.take()
    if request.content.failed:
        raise Refused(Status.EX_TEMPFAIL, "there is no space for the message")
    return raw
