"""Hands mail to the next hop: an SMTP or LMTP server, or a Maildir.

A `Delivery` answers with the next hop's own replies, and with a 451 where there is none. It does not
raise, and it gives a 2xx for a message only after the next hop took it.
"""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import monotonic

from spamd import RelayError
from spamd.config import Settings
from spamd.mail.envelope import Envelope, Recipient
from spamd.mail.text import printable
from spamd.protocols.relay import maildir
from spamd.protocols.relay.client import Broken, SmtpClient
from spamd.protocols.smtp.wire import (
    Reply,
    encode_data,
    path_command,
    xforward_commands,
)

IDLE_SECONDS = 2  # an idle connection pins one of Postfix's smtpd processes
REUSE_SECONDS = 60  # and a busy one keeps that process from seeing `postfix reload`

OK = Reply(250, "2.0.0 Ok")
NOT_SENT = Reply(451, "4.5.3 Not sent, because the next hop refused another recipient")
CALLED_OFF = Reply(451, "4.4.2 Not sent, because the connection is closing")

log = logging.getLogger("spamd")


def always() -> bool:
    return True


class Delivery:
    """One sender's transaction. Call `start`, `add` each recipient, `send` one or more copies, `close`."""

    is_down = False  # the next hop failed before it was sent the message, which so cannot be the cause

    def __init__(self) -> None:
        # The next hop gets an odd address as the mail server checked it, or a misreading could open a relay.
        self.spellings: dict[str, str] = {}

    async def start(self) -> Reply:
        return OK

    async def add(self, recipient: Recipient, path: str = "") -> Reply:
        """`path` is how the client spelt the address."""
        reply = await self._offer(recipient._replace(address=path) if path else recipient)
        if reply.ok and path not in ("", recipient.address):
            self.spellings.setdefault(recipient.address, path)
        return reply

    async def _offer(self, recipient: Recipient) -> Reply:
        return OK

    async def send(
        self, recipients: Sequence[Recipient], raw: bytes, may_begin: Callable[[], bool] = always
    ) -> list[Reply]:
        """A reply for each of `recipients`, who need not be those that were added.

        `may_begin` is asked at the last moment at which the next hop surely does not have the message.
        """
        raise NotImplementedError

    def close(self) -> None:
        """Abandons whatever was not sent."""


class Relay:
    """The next hop, and the idle connections to it."""

    def __init__(self, settings: Settings, key: str = "relay") -> None:
        if settings.relay is None:
            raise RelayError("there is nowhere to send mail; set relay, such as smtp://127.0.0.1:10026")
        self.hop = settings.relays[key]
        self._settings = settings
        self._idle: list[SmtpClient] = []

    def delivery(self, envelope: Envelope, xforward: Mapping[str, str]) -> Delivery:
        if self.hop.scheme == "maildir":
            return _MaildirDelivery(Path(self.hop.address.path))
        return _SmtpDelivery(self, envelope, xforward)

    async def connect(self) -> SmtpClient:
        settings = self._settings
        return await SmtpClient.connect(self.hop, settings.hostname, settings.limits.relay_seconds)

    def take_idle(self) -> SmtpClient | None:
        return self._idle.pop() if self._idle else None

    def keep(self, client: SmtpClient) -> None:
        client.used_at = monotonic()
        if client.used_at - client.opened_at < REUSE_SECONDS:
            self._idle.append(client)
        else:
            client.quit()

    def close_idle(self, seconds: float = IDLE_SECONDS) -> None:
        while self._idle and monotonic() - self._idle[0].used_at >= seconds:
            self._idle.pop(0).quit()


class _MaildirDelivery(Delivery):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    async def send(
        self, recipients: Sequence[Recipient], raw: bytes, may_begin: Callable[[], bool] = always
    ) -> list[Reply]:
        if not may_begin():
            return [CALLED_OFF] * len(recipients)
        reply = OK
        try:
            await asyncio.to_thread(maildir.deliver, self._folder, raw)
        except OSError as error:
            log.error("cannot deliver to %s: %s", self._folder, error.strerror)
            self.is_down = True
            reply = Reply(451, f"4.3.0 Cannot write to the Maildir: {error.strerror}")
        return [reply] * len(recipients)


class _SmtpDelivery(Delivery):
    def __init__(self, relay: Relay, envelope: Envelope, xforward: Mapping[str, str]) -> None:
        super().__init__()
        self._relay = relay
        self._envelope = envelope
        self._xforward = xforward
        self._client = relay.take_idle()
        self._accepted: list[Recipient] | None = None  # in the server's open transaction, if it has one
        self._gave_up: Reply | None = None

    async def start(self) -> Reply:
        try:
            return (await self._open(()))[0]
        except Broken as error:
            return self._explain(error)

    async def _offer(self, recipient: Recipient) -> Reply:
        if self._gave_up:
            return self._gave_up
        try:
            if self._client and self._accepted is not None:
                try:
                    [reply] = await self._client.ask([self._rcpt(recipient, self._client)])
                except Broken as error:
                    self._forget_stale(error)
                else:
                    if reply.ok:
                        self._accepted.append(recipient)
                    return reply
            mail, reply = await self._open([recipient])
        except Broken as error:
            return self._explain(error)
        return reply if mail.ok else mail

    async def send(
        self, recipients: Sequence[Recipient], raw: bytes, may_begin: Callable[[], bool] = always
    ) -> list[Reply]:
        replies: list[Reply] = []
        is_sent = False
        if self._gave_up:
            return [self._gave_up] * len(recipients)
        try:
            if refusals := await self._ask_for_data(recipients):
                return refusals
            assert self._client
            if not may_begin():
                self._client.fail("spamd called the message off")  # nothing else ends DATA without a delivery
                return [CALLED_OFF] * len(recipients)
            count = len(recipients) if self._relay.hop.scheme == "lmtp" else 1
            self._client.write(encode_data(raw), replies=count)
            is_sent = True
            for _ in range(count):
                replies.append(await self._client.next_reply())
        except Broken as error:
            # Never sent again from here: the server may have taken it, and our own client will retry.
            return replies + [self._explain(error, is_sent=is_sent)] * (len(recipients) - len(replies))
        self._accepted = None
        return replies * (len(recipients) // count)

    def close(self) -> None:
        client, self._client = self._client, None
        if client and self._accepted is None and not client.broken:
            self._relay.keep(client)
        elif client:
            client.quit()

    async def _ask_for_data(self, recipients: Sequence[Recipient]) -> list[Reply]:
        """Gets the server to wait for a message to exactly these recipients, or returns why it will not."""
        reply = None
        if self._client and self._accepted == list(recipients):
            try:
                [reply] = await self._client.ask(["DATA"])
            except Broken as error:
                self._forget_stale(error)
        if reply is None:
            mail, *answers = await self._open(recipients)
            if not mail.ok:
                return [mail] * len(recipients)
            if not all(answer.ok for answer in answers):
                return [NOT_SENT if answer.ok else answer for answer in answers]
            assert self._client
            [reply] = await self._client.ask(["DATA"])
        return [] if reply.code < 400 else [reply] * len(recipients)

    async def _open(self, recipients: Sequence[Recipient]) -> list[Reply]:
        """Begins the transaction afresh. Returns the replies to MAIL and to each RCPT."""
        if self._client:
            try:
                replies = await self._open_on(self._client, recipients)
                if replies[0].ok:
                    return replies
                # The refusal may be meant for this connection only, which has carried mail before.
            except Broken as error:
                self._forget_stale(error)
        self._client = await self._relay.connect()
        return await self._open_on(self._client, recipients)

    async def _open_on(self, client: SmtpClient, recipients: Sequence[Recipient]) -> list[Reply]:
        before = [] if self._accepted is None else ["RSET"]
        if self._xforward:
            before += xforward_commands(self._xforward, client.offered.get("XFORWARD", ""))
        mail = path_command("MAIL FROM", self._envelope.sender, self._envelope.parameters, client.offered)
        replies = await client.ask([*before, mail, *(self._rcpt(each, client) for each in recipients)])
        if self._accepted is not None and not replies[0].ok:
            raise client.fail(f"it answered RSET with {replies[0]}")
        replies = replies[len(before) :]
        self._accepted = [each for each, reply in zip(recipients, replies[1:], strict=True) if reply.ok]
        if not replies[0].ok:
            client.quit()
            self._client = self._accepted = None
        return replies

    def _forget_stale(self, error: Broken) -> None:
        """A connection that was lost while it waited gets replaced. A server that hangs gets no more time."""
        if error.timed_out:
            raise error
        self._client = self._accepted = None

    def _explain(self, error: Broken, *, is_sent: bool = False) -> Reply:
        log.warning("the next hop %s failed: %s", self._relay.hop, error)
        reply = Reply(451, f"4.4.1 The next hop failed: {printable(str(error))}")
        self._client = self._accepted = None
        self.is_down = not is_sent
        if error.timed_out:
            self._gave_up = reply
        return reply

    def _rcpt(self, recipient: Recipient, client: SmtpClient) -> str:
        path = self.spellings.get(recipient.address, recipient.address)
        return path_command("RCPT TO", path, recipient.parameters, client.offered)


def one_reply(replies: Sequence[Reply]) -> Reply:
    """Speaks for all recipients: success or a final refusal only if it is that for each of them."""
    failures = [reply for reply in replies if not reply.ok]
    if not failures:
        return replies[0]
    if all(reply.permanent for reply in replies):
        return failures[0]
    return next((reply for reply in failures if reply is not NOT_SENT), NOT_SENT).as_temporary()
