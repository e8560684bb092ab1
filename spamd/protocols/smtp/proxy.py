"""What the SMTP and LMTP listeners do with a whole message: relay it, and choose the replies.

A recipient's reply is a 250 only if the next hop took the message or it is durably held.
"""

from collections.abc import Callable, Sequence

from spamd.judging.verdict import Action, Outcome
from spamd.mail.envelope import Envelope
from spamd.pipeline.pipeline import Pipeline
from spamd.pipeline.scan import Scan
from spamd.protocols.relay.delivery import Delivery, one_reply
from spamd.protocols.smtp.wire import Reply

HELD = Reply(250, "2.0.0 Ok")  # the sender may be a spammer, and learns nothing from it
REJECTED = Reply(550, "5.7.1 This message was refused as spam")


async def pass_on_one_copy(pipeline: Pipeline, delivery: Delivery, envelope: Envelope, raw: bytes) -> Reply:
    """SMTP: a single copy for everyone whose mail is not held, and a single reply."""
    reply = REJECTED

    async def pass_on(scan: Scan) -> Sequence[Outcome]:
        nonlocal reply
        if not scan.rejected:
            recipients = [outcome.recipient for outcome in scan.passed_on]
            replies = (
                await delivery.send(recipients, scan.stamp(scan.mildest).apply(raw)) if recipients else []
            )
            reply = one_reply(replies + [HELD] * len(scan.held))
        return scan.outcomes if reply.ok or scan.rejected else ()

    # Refusing mail that has a queue id would bounce it to a sender who is probably forged.
    await pipeline.run(raw, envelope, pass_on, can_hold=True, can_reject=not envelope.queue_id)
    return reply


async def pass_on_a_copy_each(
    pipeline: Pipeline, delivery: Delivery, envelope: Envelope, raw: bytes, answer: Callable[[Reply], None]
) -> None:
    """LMTP: each recipient's own copy, and its reply as soon as that is known, in order."""

    async def pass_on(scan: Scan) -> Sequence[Outcome]:
        final = []
        for outcome in scan.outcomes:
            reply = HELD
            if outcome.action is not Action.HOLD:
                [reply] = await delivery.send([outcome.recipient], scan.stamp(outcome).apply(raw))
            answer(reply)
            final += [outcome] if reply.ok else []
        return final

    await pipeline.run(raw, envelope, pass_on, can_hold=True)
