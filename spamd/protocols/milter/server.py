"""The milter listener. It fails open: after a fault of our own the message is accepted as it is.

A mail server that loses its connection does without the filter for the rest of that SMTP session. So only
a stop closes one: a reload hands it over, and whatever else makes it useless ends the session with a 421.
"""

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
from spamd.mail.headers import edit_headers
from spamd.mail.message import note_of_absence
from spamd.pipeline.actions import on_one_copy
from spamd.pipeline.scan import Scan
from spamd.protocols import WireError
from spamd.protocols.clients import Client, Clients, Refusal, peer_of
from spamd.protocols.milter import wire
from spamd.protocols.milter.handover import Closed, Handover
from spamd.protocols.milter.trace import is_sealed, received
from spamd.protocols.relay.copies import Split, send_own_copies
from spamd.protocols.relay.delivery import Relay
from spamd.protocols.smtp.proxy import REJECTED, reply_to

PARTING_SECONDS = 5.0  # for a mail server that is turned away to read why

log = logging.getLogger("spamd")


class Milter(asyncio.Protocol, Client):
    _tcp: socket.socket | None = None
    _is_turned_away = False

    def __init__(self, clients: Clients, relay: Relay | None, handover: Handover, state: bytes = b"") -> None:
        self._clients, self._handover = clients, handover
        # A Maildir is nobody's mailbox, so a recipient who was sent there would not get the message.
        self._relay = relay if relay and relay.hop.scheme != "maildir" else None
        self._session = wire.MilterSession(clients.new_spool, clients.limits.recipients)
        self._events: deque[wire.Event] = deque()
        if state:
            self._session.resume(state)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport = cast(asyncio.Transport, transport)
        peer = peer_of(transport)
        if self._session.negotiated:  # an earlier worker let it in
            self._clients.open.add(self)
        elif (refusal := self._clients.admit(self, peer, self._clients.may_send)) is Refusal.FULL:
            transport.write(wire.WAIT_AT_EVERY_STEP)
            self._turn_away()
            asyncio.get_running_loop().call_later(PARTING_SECONDS, self.hang_up)
        elif refusal:
            transport.close()
        elif peer:  # silence is no reason to hang up, so this is how a machine that has gone is noticed
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if peer and hasattr(socket, "TCP_QUICKACK"):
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

    @property
    def may_be_silent(self) -> bool:
        """The mail server says nothing while its own client trickles, or sends NOOP."""
        return self._session.negotiated

    def leave(self) -> None:
        try:
            self._hand_over()
        except Closed:
            super().leave()

    def _hand_over(self) -> None:
        transport = self._transport
        is_at_rest = self._is_open() and not (transport.get_write_buffer_size() or self._events)
        is_last_chance, folder = self._clients.out_of_time, self._clients.settings.state_dir
        state = (
            is_at_rest and (is_last_chance or not self._session.has_large_message) and self._session.state()
        )
        if state and self._handover.give(transport.get_extra_info("socket").fileno(), state, folder):
            transport.close()  # only this process's descriptor
        elif is_last_chance:
            self._turn_away()

    def _turn_away(self) -> None:
        """The mail server reads this when it next waits for an answer, unless its writes fail before that."""
        self._answer(wire.TRY_LATER)
        self._is_turned_away = True
        self._session.abort()

    def data_received(self, data: bytes) -> None:
        if self._is_turned_away:
            return
        self.heard_at, was_negotiated = monotonic(), self._session.negotiated
        try:
            self._events += self._session.feed(data)
        except WireError as error:
            self._clients.log_refusal(peer_of(self._transport), error)
            (self._turn_away if was_negotiated else self.hang_up)()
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
        while self._events and not self.waiting and self._is_open():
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
            async with self._clients.rooms.enter("milter", message.content):
                await self._filter(message)
        except Exception:
            log.exception("the milter failed, and a message passes unfiltered")
            self._answer(wire.ACCEPT)
        self.waiting = False
        if not self._transport.is_closing():
            self._transport.resume_reading()
            self._handle_events()
        if self._clients.stopping and not self.waiting:
            self.heard_at = 0  # a busy session is never quiet, and this is its moment to go
            self.leave()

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
                raw,
                envelope,
                pass_on,
                can_hold=can_hold,
                can_reject=can_reject,
                is_whole=whole,
                to_keep=lambda: self._traced(raw, envelope),
            )

    async def _own_copies(self, scan: Scan, envelope: Envelope) -> Split | None:
        if not self._relay:
            return None
        raw = self._traced(scan.raw, envelope, sealed=True)
        with closing(self._relay.delivery(envelope, {})) as delivery:
            return await send_own_copies(scan, raw, delivery, self._clients.pipeline.receipts, self._is_open)

    def _traced(self, raw: bytes, envelope: Envelope, *, sealed: bool = False) -> bytes:
        """With what the mail server would have added, for mail that leaves by the relay."""
        hostname = self._clients.settings.hostname
        return edit_headers(raw, (), [*self._notes(raw), received(raw, envelope, hostname, sealed=sealed)])

    def _notes(self, raw: bytes) -> list[tuple[str, str]]:
        return note_of_absence(raw) if self._session.adds_headers_later else []

    def _edits(self, message: wire.Message, scan: Scan, copies: Split) -> bytes:
        if scan.rejected:
            return wire.refuse(str(REJECTED))
        if scan.report and scan.report.refusal:
            return wire.refuse(str(reply_to(scan.report)))
        if scan.evidence.is_outgoing:
            if not copies.shared:
                return wire.DISCARD
            can_remove = self._session.actions & wire.DELETE_RECIPIENTS
            reported_to = scan.report.recipients if scan.report and can_remove else ()
            return wire.delete_recipients(message, reported_to) + wire.ACCEPT
        # Even with nobody left it is not discarded: it may have BCC recipients, whom no milter is shown.
        gone = wire.delete_recipients(message, [outcome.recipient for outcome in scan.held + copies.served])
        stamp = scan.stamp(scan.for_all(copies.shared or scan.outcomes))
        stamp = stamp._replace(add=stamp.add + self._notes(scan.raw))
        return gone + self._session.header_edits(message, stamp) + wire.ACCEPT

    def _is_open(self) -> bool:
        return not (self._transport.is_closing() or self._is_turned_away)

    def _answer(self, answer: bytes) -> bool:
        if is_open := self._is_open():
            self._transport.write(answer)
        return is_open
