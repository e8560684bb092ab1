"""The SMTP and LMTP listeners, on aiosmtpd.

aiosmtpd reads and dispatches the commands. Its MAIL, RCPT and DATA are replaced, because they answer
ordinary mail (DSN parameters, long lines, odd addresses) with a 5xx. A fault of our own gives a 451.
MAIL and RCPT go to the next hop as they arrive, and its replies come back.
"""

import asyncio
import logging
from time import monotonic
from typing import Any, cast

from spamd.mail.envelope import Envelope, Recipient, Via
from spamd.mail.networks import network_of
from spamd.mail.text import printable
from spamd.protocols import WireError
from spamd.protocols.clients import Client, Clients, close_now, peer_of
from spamd.protocols.paths import address_in, is_ordinary, is_proper
from spamd.protocols.relay.delivery import CALLED_OFF, OK, Delivery, Relay
from spamd.protocols.smtp import proxy, wire
from spamd.protocols.smtp.connection import BLOCK, LONGEST_COMMAND, Connection
from spamd.protocols.smtp.wire import Reply
from spamd.protocols.spool import Spool

GO_AHEAD = Reply(354, "End data with <CR><LF>.<CR><LF>")
CLOSING = Reply(421, "4.4.2 Closing the connection, try again later")
OUR_FAULT = Reply(451, "4.3.0 The filter failed, try again later")
NO_SPACE = Reply(452, "4.3.1 No space for the message, try again later")
TOO_MANY = Reply(452, "4.5.3 Too many recipients, send the rest separately")
UNCLEAR = Reply(501, "5.1.3 Write the recipient as <name@domain>")
TOO_LARGE = Reply(552, "5.3.4 The message is larger than the filter's limits.message_bytes")

log = logging.getLogger("spamd")


class SmtpProxy(Connection, Client):
    hello = "EHLO"
    verbs: tuple[str, ...] = ("EHLO", "HELO", "XFORWARD", "MAIL", "RCPT", "DATA", "RSET", "NOOP", "QUIT")

    def __init__(self, clients: Clients, relay: Relay) -> None:
        hostname, loop = clients.settings.hostname, asyncio.get_running_loop()
        super().__init__(self, hostname=hostname, ident="ESMTP spamd", enable_SMTPUTF8=True, loop=loop)
        self._clients = clients
        self._relay = relay
        self._greeted = self._had_its_last = False
        self._unsent = b""
        self._xforward: dict[str, str] = {}
        self._delivery: Delivery | None = None
        self._mail = Envelope()
        self._recipients: list[Recipient] = []
        self._replies_owed = 0

    # The connection

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if refusal := self._clients.admit(self, peer_of(transport), self._clients.may_send):
            cast(asyncio.Transport, transport).write(Reply(421, f"4.7.0 Refused: {refusal}").encode())
            transport.close()
        else:
            super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self.heard_at = monotonic()
        super().data_received(data)

    def ended(self) -> None:
        self._end_transaction()
        self._clients.open.discard(self)

    async def handle_exception(self, error: Exception) -> str:
        if isinstance(error, WireError):
            return f"501 5.5.4 Syntax: {error}"
        if isinstance(error, asyncio.IncompleteReadError | ConnectionError):
            self._close()
        else:
            log.exception("an SMTP command failed")
            self._end_transaction()
        return str(OUR_FAULT)

    @property
    def mid_message(self) -> bool:
        return self._delivery is not None

    def hang_up(self) -> None:
        self._reply(CLOSING)
        self._close()

    def _close(self) -> None:
        if self.transport:
            close_now(self.transport)
            self.transport = None

    async def push(self, status: Any) -> None:
        """For aiosmtpd's own replies, which may quote the client."""
        self._reply(Reply(int(status[:3]), printable(status[4:])))

    def _reply(self, reply: Reply, *, may_wait: bool = False) -> None:
        """Replies to pipelined envelope commands go out together (RFC 2920, 3.2)."""
        self.waiting = False
        self._unsent += reply.encode()
        if may_wait and b"\n" in self.unread and len(self._unsent) < LONGEST_COMMAND:
            return
        unsent, self._unsent = self._unsent, b""
        if not self.transport or self.transport.is_closing():
            self.transport = None  # ends aiosmtpd's loop, whatever commands are left
        elif self.transport.get_write_buffer_size() > BLOCK:
            self._close()  # it sends commands and never reads
        else:
            self.transport.write(unsent)

    # The commands

    async def smtp_HELO(self, hostname: str | None) -> None:
        self._greet(hostname, [])

    async def smtp_EHLO(self, hostname: str | None) -> None:
        extensions = ["PIPELINING", f"SIZE {self._clients.limits.message_bytes}", "8BITMIME", "SMTPUTF8"]
        if self._relay.hop.scheme != "lmtp":
            extensions.append("DSN")  # a mailbox server sends no notices, so that duty stays with the client
        extensions += ["ENHANCEDSTATUSCODES", f"XFORWARD {' '.join(wire.XFORWARD_NAMES)}"]
        self._greet(hostname, extensions)

    def _greet(self, hostname: str | None, extensions: list[str]) -> None:
        if not hostname:
            raise WireError("expected a host name")
        self._end_transaction()
        self._greeted = True
        self._reply(Reply(250, "\n".join([self.hostname, *extensions])))

    async def smtp_XFORWARD(self, argument: str | None) -> None:
        if self._delivery:
            return self._reply(Reply(503, "5.5.1 XFORWARD belongs before MAIL"))
        self._xforward |= wire.parse_xforward(argument or "")
        return self._reply(OK, may_wait=True)

    async def smtp_MAIL(self, argument: str | None) -> None:
        if not self._greeted:
            return self._reply(Reply(503, f"5.5.1 Send {self.hello} first"))
        if self._delivery:
            return self._reply(Reply(503, "5.5.1 MAIL was already given"))
        if self._had_its_last:
            return self.hang_up()
        sender, parameters = wire.parse_path(argument or "", "FROM:")
        if wire.declared_size(parameters) > self._clients.limits.message_bytes:
            return self._reply(TOO_LARGE)
        client, queue_id, helo = (wire.xforward_value(self._xforward, n) for n in ("ADDR", "IDENT", "HELO"))
        self._mail = Envelope(address_in(sender), (), parameters, client, queue_id, helo, via=Via.SMTP)
        self._delivery = self._relay.delivery(Envelope(sender, (), parameters), self._xforward)
        self.waiting = True
        reply = await self._delivery.start()
        if not reply.ok:
            self._delivery.close()
            self._delivery = None
        return self._reply(reply, may_wait=True)

    async def smtp_RCPT(self, argument: str | None) -> None:
        if not self._delivery:
            return self._reply(Reply(503, "5.5.1 Send MAIL first"))
        path, parameters = wire.parse_path(argument or "", "TO:")
        if not path:
            raise WireError("expected TO:<address>")
        users = self._clients.settings.users
        address = address_in(path, users.all_domains) or path
        if not is_ordinary(path) and self._must_refuse(path, address):
            return self._reply(UNCLEAR)
        if len(self._recipients) >= self._most_recipients():
            return self._reply(TOO_MANY)
        self.waiting = True
        reply = await self._delivery.add(recipient := Recipient(users.whole(address), parameters), path)
        if reply.ok:
            self._recipients.append(recipient)
        return self._reply(reply, may_wait=True)

    def _must_refuse(self, path: str, address: str) -> bool:
        """Where Postfix may read a stranger's recipient otherwise, mail would get past that user's lists."""
        if self._mail.queue_id or not network_of(self._mail.client):
            return False
        is_whole = "@" in address or address.lower() == "postmaster"
        return not (is_proper(path) and (is_whole or self._clients.settings.users.default_domain))

    async def smtp_DATA(self, argument: str | None) -> None:
        if not (self._delivery and self._recipients):
            return self._reply(Reply(503, "5.5.1 No recipient was accepted"))
        if argument:
            raise WireError("expected DATA alone")
        self._reply(GO_AHEAD)
        spool = self._clients.new_spool()
        spool.limit += len(wire.END_OF_DATA)
        try:
            await self._read_data(spool)
            await self._answer_data(self._delivery, spool)
        finally:
            spool.discard()
            self._had_its_last = self._clients.stopping
            self._end_transaction()
        return None

    async def smtp_RSET(self, argument: str | None) -> None:
        if self._had_its_last:  # Postfix tries a kept connection with RSET, and then makes a new one at once
            return self.hang_up()
        self._end_transaction()
        return self._reply(OK, may_wait=True)

    async def smtp_QUIT(self, argument: str | None) -> None:
        self._reply(Reply(221, "2.0.0 Bye"))
        self._close()

    def _end_transaction(self) -> None:
        if self._delivery:
            self._delivery.close()
        self._delivery, self._recipients, self._xforward = None, [], {}

    # The message

    async def _read_data(self, spool: Spool) -> None:
        scanner = wire.DataScanner()
        while block := await self.read_block():
            end = scanner.find_end(block)
            spool.add(block[:end])
            if end is not None:
                self.unread[:0] = block[end:]
                return
        raise ConnectionError("the client left in mid-message")

    async def _answer_data(self, delivery: Delivery, spool: Spool) -> None:
        """Gives every reply that is owed after the final dot, whatever happens."""
        self._replies_owed = self._replies_after_data()
        self.waiting = True
        failure = OUR_FAULT
        try:
            async with self._clients.rooms.enter(self.hello, spool):
                if spool.too_large:
                    failure = TOO_LARGE
                elif self._clients.out_of_time:
                    failure = CALLED_OFF
                elif self.transport:
                    raw = wire.decode_data(spool.take())
                    if spool.failed:
                        failure = NO_SPACE
                    else:
                        envelope = self._mail._replace(recipients=tuple(self._recipients))
                        await self._filter(delivery, envelope, raw)
        except Exception:
            log.exception("a message could not be passed on")
        while self._replies_owed:
            self._answer(failure)

    def _answer(self, reply: Reply) -> None:
        self._reply(reply)
        self._replies_owed -= 1
        self.waiting = self._replies_owed > 0

    def _most_recipients(self) -> int:
        """An LMTP server may take a message for some only, and SMTP could only have it repeated for all."""
        return 1 if self._relay.hop.scheme == "lmtp" else self._clients.limits.recipients

    def _replies_after_data(self) -> int:
        return 1

    async def _filter(self, delivery: Delivery, envelope: Envelope, raw: bytes) -> None:
        self._answer(await proxy.pass_on_one_copy(self._clients, delivery, envelope, raw))


class LmtpProxy(SmtpProxy):
    hello = "LHLO"
    verbs = ("LHLO", *SmtpProxy.verbs[2:])
    smtp_LHLO = SmtpProxy.smtp_EHLO

    def _most_recipients(self) -> int:
        return self._clients.limits.recipients

    def _replies_after_data(self) -> int:
        return len(self._recipients)

    async def _filter(self, delivery: Delivery, envelope: Envelope, raw: bytes) -> None:
        await proxy.pass_on_a_copy_each(self._clients, delivery, envelope, raw, self._answer)
