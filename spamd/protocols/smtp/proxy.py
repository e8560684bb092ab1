"""What the SMTP and LMTP listeners do with a whole message: judge, hold, relay, and choose the replies.

A recipient's reply is a 250 only if the next hop took the message or it is durably held.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from spamd.judging.verdict import Action
from spamd.mail.envelope import Envelope
from spamd.protocols.relay.delivery import Delivery, one_reply
from spamd.protocols.smtp.wire import Reply

if TYPE_CHECKING:
    from spamd.pipeline.pipeline import Service

HELD = Reply(250, "2.0.0 Ok")  # the sender may be a spammer, and learns nothing from it
REJECTED = Reply(550, "5.7.1 This message was refused as spam")


async def pass_on_one_copy(service: "Service", delivery: Delivery, envelope: Envelope, raw: bytes) -> Reply:
    """SMTP: a single copy for everyone whose mail is not held, and a single reply."""
    # Refusing mail that has a queue id would bounce it to a sender who is probably forged.
    scan = service.scan(raw, envelope, can_hold=True, can_reject=not envelope.queue_id)
    if scan.rejected:
        service.record(scan)
        return REJECTED
    if scan.held:
        scan = await service.hold(scan)
    replies = []
    if recipients := [outcome.recipient for outcome in scan.passed_on]:
        replies = await delivery.send(recipients, scan.stamp(scan.shared).apply(raw))
    reply = one_reply(replies + [HELD] * len(scan.held))
    if reply.ok:
        service.record(scan)
    elif scan.held:
        await service.withdraw(scan)
    return reply


async def pass_on_a_copy_each(
    service: "Service", delivery: Delivery, envelope: Envelope, raw: bytes, answer: Callable[[Reply], None]
) -> None:
    """LMTP: each recipient's own copy, and its reply as soon as that is known, in order."""
    scan = service.scan(raw, envelope, can_hold=True)
    if scan.held:
        scan = await service.hold(scan)
    settled = []
    for outcome in scan.outcomes:
        if outcome.action is Action.HOLD:
            reply = HELD
        else:
            [reply] = await delivery.send([outcome.recipient], scan.stamp(outcome).apply(raw))
        answer(reply)
        if reply.ok:
            settled.append(outcome)
    if settled:
        service.record(scan._replace(outcomes=tuple(settled)))
