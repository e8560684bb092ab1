"""Sends the mail that no client waits for: releases, digests and links. A failure is a `RelayError`."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from time import monotonic

from spamd import RelayDown, RelayError, RelayRejects
from spamd.config import Settings
from spamd.mail.envelope import Envelope, Recipient
from spamd.mailboxes import Mailboxes
from spamd.protocols.relay import errands
from spamd.protocols.relay.delivery import Delivery, Relay, one_reply
from spamd.protocols.smtp.wire import Reply, is_one_line

_FULL = re.compile(r"5\.2\.[23] ")  # RFC 3463: the mailbox is full, or takes nothing this large


async def send(settings: Settings, envelope: Envelope, raw: bytes) -> None:
    """Returns once the next hop has taken the message for every recipient, else raises `RelayError`."""
    relay = Relay(settings)
    try:
        await _send_by(relay, envelope, raw)
    finally:
        relay.close_idle(0)


async def _send_by(relay: Relay, envelope: Envelope, raw: bytes) -> None:
    with closing(_own_delivery(relay, envelope, raw)) as delivery:
        reply = one_reply(await delivery.send(envelope.recipients, raw))
    if not reply.ok:
        raise _failure(relay, delivery, reply)


async def _ask_for_room(relay: Relay, envelope: Envelope, raw: bytes, mailbox: str) -> None:
    """Any other final refusal says nothing: the mail server may not know the mailbox by this name."""
    with closing(_own_delivery(relay, envelope, raw)) as delivery:
        reply = await delivery.add(Recipient(mailbox))
    if not reply.ok and (not reply.permanent or _FULL.match(reply.text)):
        raise _failure(relay, delivery, reply)


def _own_delivery(relay: Relay, envelope: Envelope, raw: bytes) -> Delivery:
    """With the true size, by which a quota is checked before the message is sent."""
    words = [envelope.sender, envelope.parameters, *(part for each in envelope.recipients for part in each)]
    if not envelope.recipients or not all(map(is_one_line, words)):
        raise RelayRejects("the message has no recipient, or an address that SMTP cannot carry")
    others = [one for one in envelope.parameters.split() if not one.upper().startswith("SIZE=")]
    return relay.delivery(envelope._replace(parameters=" ".join([*others, f"SIZE={len(raw)}"])), {})


def _failure(relay: Relay, delivery: Delivery, reply: Reply) -> RelayError:
    kind = RelayDown if delivery.is_down else RelayRejects if reply.permanent else RelayError
    return kind(f"{relay.hop} did not take the message: {reply}")


def sender(settings: Settings) -> Callable[[Envelope, bytes], None]:
    """`send`, for callers that have no event loop."""
    return lambda envelope, raw: asyncio.run(send(settings, envelope, raw))


@contextmanager
def session(settings: Settings, mailboxes: Mailboxes) -> Iterator[Callable[[Envelope, bytes], None]]:
    """A `sender` for many messages, on one connection. A next hop that hangs is waited for only once."""
    relay, hung = Relay(settings), None
    filtered = Relay(settings, "smtp.relay") if settings.smtp.relay else relay

    async def send_one(envelope: Envelope, raw: bytes) -> None:
        way = relay
        for address, _ in envelope.recipients if relay.hop.scheme == "smtp" else ():
            if envelope.queue_id and mailboxes.forwards(address):
                way = filtered  # Postfix has forwarded it already, and would again at `relay`
            # The quota of an alias's mailbox is not checked unless that is named.
            if (mailbox := mailboxes.judged_for(address)) != mailboxes.plain(address) or way is not relay:
                await _ask_for_room(relay, envelope, raw, mailbox)
        await _send_by(way, envelope, raw)

    def deliver(envelope: Envelope, raw: bytes) -> None:
        nonlocal hung
        if hung or errands.stopping:
            raise RelayDown(hung or "spamd is stopping, or reloading")
        started = monotonic()
        try:
            runner.run(send_one(envelope, raw))
        except RelayError as error:
            hung = str(error) if monotonic() - started >= settings.limits.relay_seconds else None
            raise

    with errands.errand(), asyncio.Runner() as runner:
        try:
            yield deliver
        finally:
            relay.close_idle(0)
            filtered.close_idle(0)
