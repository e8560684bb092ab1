"""The milter listener. It fails open: after a fault of our own the message is accepted as it is."""

import asyncio
import logging
import socket
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from time import monotonic
from typing import cast

from spamd.judging.verdict import Outcome
from spamd.mail.envelope import Envelope
from spamd.pipeline.actions import on_one_copy
from spamd.pipeline.scan import Scan
from spamd.protocols import WireError
from spamd.protocols.clients import Client, Clients, peer_of
from spamd.protocols.milter import wire
from spamd.protocols.milter.trace import is_sealed, with_trace
from spamd.protocols.relay.copies import Split, send_own_copies
from spamd.protocols.relay.delivery import Relay
from spamd.protocols.smtp.proxy import REJECTED, reply_to

log = logging.getLogger("spamd")


class Milter(asyncio.Protocol, Client):
    patience = 12  # Postfix says nothing while its own client trickles, and a dropped milter fails open
    _tcp: socket.socket | None = None

    def __init__(self, clients: Clients, relay: Relay | None) -> None:
        self._clients = clients
        # A Maildir is nobody's mailbox, so a recipient who was sent there would not get the message.
        self._relay = relay if relay and relay.hop.scheme != "maildir" else None
        self._session = wire.MilterSession(clients.new_spool, clients.limits.recipients)
        self._events: deque[wire.Event] = deque()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        peer = peer_of(transport)
        if self._clients.admit(self, peer, self._clients.may_send):
            transport.close()
        elif peer and hasattr(socket, "TCP_QUICKACK"):
            self._tcp = transport.get_extra_info("socket")

    def connection_lost(self, error: Exception | None) -> None:
        self._clients.open.discard(self)
        self._session.abort()

    def pause_writing(self) -> None:
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._transport.resume_reading()

    @property
    def mid_message(self) -> bool:
        return self._session.mid_message or self.waiting

    def data_received(self, data: bytes) -> None:
        self.heard_at = monotonic()
        try:
            self._events += self._session.feed(data)
        except WireError as error:
            self._clients.log_refusal(peer_of(self._transport), error)
            self.hang_up()
            return
        if self.waiting:
            self._transport.pause_reading()  # a mail server waits for its answer; anything else has to
        elif self._events:
            self._handle_events()
        else:
            self._acknowledge()

    def _acknowledge(self) -> None:
        """Postfix sends its next packets only once these are acknowledged, which Linux delays by 40 ms."""
        if self._tcp:
            with suppress(OSError):
                self._tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _handle_events(self) -> None:
        while self._events and not self.waiting and not self._transport.is_closing():
            event = self._events.popleft()
            if isinstance(event, bytes):
                self._transport.write(event)
            elif isinstance(event, wire.Quit):
                self._transport.close()
            else:
                self.waiting = True
                self._clients.start(self._serve(event))

    async def _serve(self, message: wire.Message) -> None:
        try:
            async with self._clients.room_for(message.content):
                await self._filter(message)
        except Exception:
            log.exception("the milter failed, and a message passes unfiltered")
            self._answer(wire.ACCEPT)
        self.waiting = False
        if not self._transport.is_closing():
            self._transport.resume_reading()
            self._handle_events()

    async def _filter(self, message: wire.Message) -> None:
        async def pass_on(scan: Scan) -> Sequence[Outcome]:
            copies = await self._own_copies(scan, envelope) if can_remove and scan.is_divided else None
            copies = copies or Split(on_one_copy(scan.passed_on))
            if self._answer(self._edits(message, scan, copies)):
                return scan.outcomes if scan.rejected else [*copies.shared, *copies.sent, *scan.held]
            # With no answer the mail server delivers or defers the message itself.
            await pipeline.receipts.give(scan, copies.served)
            return copies.sent

        pipeline, content, envelope = self._clients.pipeline, message.content, message.envelope
        raw = content.take()
        # Past a limit the message is judged on what was kept, and left with the mail server.
        whole = message.has_all_recipients and not (content.too_large or content.failed)
        can_remove = whole and bool(envelope.recipients and self._session.actions & wire.DELETE_RECIPIENTS)
        if is_sealed(raw, envelope) and self._clients.may_send(envelope.client):
            self._answer(wire.ACCEPT)
        else:
            can_reject = whole and not message.is_from_sendmail
            can_hold = can_remove and can_reject
            await pipeline.run(
                raw, envelope, pass_on, can_hold=can_hold, can_reject=can_reject, is_whole=whole
            )
        if self._clients.stopping:
            self._transport.close()

    async def _own_copies(self, scan: Scan, envelope: Envelope) -> Split | None:
        if not self._relay:
            return None
        raw = with_trace(scan.raw, envelope, self._clients.settings.hostname)
        with closing(self._relay.delivery(envelope, {})) as delivery:
            return await send_own_copies(scan, raw, delivery, self._clients.pipeline.receipts, self._is_open)

    def _edits(self, message: wire.Message, scan: Scan, copies: Split) -> bytes:
        if scan.rejected:
            return wire.refuse(str(REJECTED))
        if scan.report and scan.report.refusal:
            return wire.refuse(str(reply_to(scan.report)))
        if not copies.shared:
            return wire.DISCARD
        if scan.evidence.is_outgoing:
            can_remove = self._session.actions & wire.DELETE_RECIPIENTS
            reported_to = scan.report.recipients if scan.report and can_remove else ()
            return wire.delete_recipients(message, reported_to) + wire.ACCEPT
        gone = wire.delete_recipients(message, [outcome.recipient for outcome in scan.held + copies.served])
        return (
            gone + self._session.header_edits(message, scan.stamp(scan.for_all(copies.shared))) + wire.ACCEPT
        )

    def _is_open(self) -> bool:
        return not self._transport.is_closing()

    def _answer(self, answer: bytes) -> bool:
        if is_open := self._is_open():
            self._transport.write(answer)
        return is_open
