"""What the SMTP and LMTP listeners do with a whole message: relay it, and choose the replies.

A recipient's reply is a 250 only if the next hop took the message, or it is durably held or learned.
"""

import re
from collections.abc import Callable, Sequence

from spamd.judging.verdict import Action, Outcome
from spamd.mail.envelope import Envelope
from spamd.mail.headers import header_end
from spamd.pipeline.scan import Report, Scan
from spamd.protocols.clients import Clients
from spamd.protocols.relay.copies import Split, send_own_copies
from spamd.protocols.relay.delivery import CALLED_OFF, Delivery, one_reply
from spamd.protocols.smtp.wire import Reply

HELD = Reply(250, "2.0.0 Ok")  # the sender may be a spammer, and learns nothing from it
REJECTED = Reply(550, "5.7.1 This message was refused as spam")
LEARNED = Reply(250, "2.0.0 The report was learned")

_RECEIVED = re.compile(rb"(?im)^received[ \t]*:")


def reply_to(report: Report) -> Reply:
    if not report.refusal:
        return LEARNED
    return (
        Reply(451, f"4.3.0 {report.refusal}")
        if report.is_temporary
        else Reply(550, f"5.6.0 {report.refusal}")
    )


async def pass_on_one_copy(clients: Clients, delivery: Delivery, envelope: Envelope, raw: bytes) -> Reply:
    """SMTP: one copy for each kind of verdict, and a single reply, which is that of the shared copy."""
    pipeline, reply = clients.pipeline, REJECTED

    async def pass_on(scan: Scan) -> Sequence[Outcome]:
        nonlocal reply
        if scan.rejected:
            return scan.outcomes
        if scan.report and (scan.report.refusal or not scan.passed_on):
            reply = reply_to(scan.report)
            return ()
        copies, replies = Split(scan.passed_on), []
        if scan.is_divided:
            copies = await send_own_copies(scan, raw, delivery, pipeline.receipts, clients.has_time)
        if shared := copies.shared:
            recipients = [outcome.recipient for outcome in shared]
            copy = scan.stamp(scan.for_all(shared)).apply(raw)
            replies = await delivery.send(recipients, copy, clients.has_time)
        reply = one_reply(replies + [HELD] * len(scan.held) or [HELD])
        if reply.ok:
            return [*shared, *copies.sent, *scan.held]
        await pipeline.receipts.give(scan, copies.served)
        return copies.sent

    can_hold, can_reject = _can_hold(clients, delivery), not _is_queued(envelope, raw)
    await pipeline.run(raw, envelope, pass_on, can_hold=can_hold, can_reject=can_reject)
    return reply


def _can_hold(clients: Clients, delivery: Delivery) -> bool:
    """Held mail is later sent to an address as it was read here, so an odd one must not lead elsewhere."""
    domains = clients.settings.users.all_domains
    return all("@" not in one or one.rpartition("@")[2].lower() in domains for one in delivery.spellings)


def _is_queued(envelope: Envelope, raw: bytes) -> bool:
    """Refusing queued mail would bounce it to a sender who is probably forged.

    Before its queue Postfix always sends XFORWARD, with no queue id. Any other server that has put its
    `Received` on the message may have accepted it.
    """
    return bool(envelope.queue_id or (not envelope.client and _RECEIVED.search(raw, 0, header_end(raw))))


async def pass_on_a_copy_each(
    clients: Clients, delivery: Delivery, envelope: Envelope, raw: bytes, answer: Callable[[Reply], None]
) -> None:
    """LMTP: each recipient's own copy, and its reply as soon as that is known, in order."""

    async def pass_on(scan: Scan) -> Sequence[Outcome]:
        final = []
        for outcome in scan.outcomes:
            reply = HELD
            if scan.report and outcome.recipient in scan.report.recipients:
                reply = reply_to(scan.report)
            elif outcome.action is not Action.HOLD:
                reply = CALLED_OFF
                if clients.has_time():
                    copy = scan.stamp(outcome).apply(raw)
                    [reply] = await delivery.send([outcome.recipient], copy, clients.has_time)
            answer(reply)
            final += [outcome] if reply.ok else []
        return final

    await clients.pipeline.run(raw, envelope, pass_on, can_hold=_can_hold(clients, delivery))
