"""A verdict for each recipient, where a protocol has one message and one answer for all of them.

The mildest verdict is on the shared copy. Each other kind gets a copy of its own, through the relay, and
those go first: whoever the relay does not take stays on the shared copy, and loses only the tag.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from spamd.judging.verdict import Outcome
from spamd.pipeline.actions import by_kind, on_one_copy
from spamd.pipeline.receipts import Receipts
from spamd.pipeline.scan import Scan
from spamd.protocols.relay.delivery import NOT_SENT, Delivery
from spamd.protocols.smtp.wire import Reply

START_SECONDS = 15.0  # for all own copies to begin; with the wait for one's answer, under Postfix's 100 s
TOO_SLOW = Reply(451, "4.4.1 The next hop is too slow")

log = logging.getLogger("spamd")


class Split(NamedTuple):
    shared: Sequence[Outcome]  # who is left for the shared copy, with the action that it carries
    sent: Sequence[Outcome] = ()  # who has a copy of their own now
    earlier: Sequence[Outcome] = ()  # who got one when the client tried before

    @property
    def served(self) -> list[Outcome]:
        return [*self.sent, *self.earlier]


async def send_own_copies(
    scan: Scan, raw: bytes, delivery: Delivery, receipts: Receipts, is_wanted: Callable[[], bool]
) -> Split:
    """`raw` is the message to stamp. No copy begins once `is_wanted` is false."""
    earlier = await receipts.redeem(scan)
    waiting = _without(scan.passed_on, earlier)
    deadline, sent = asyncio.get_running_loop().time() + START_SECONDS, []
    for group in by_kind(waiting)[1:]:
        copy = scan.stamp(scan.for_all(group)).apply(raw)
        replies = await _send(delivery, group, copy, deadline, is_wanted)
        if others := [one for one, reply in zip(group, replies, strict=True) if reply is NOT_SENT]:
            again = iter(await _send(delivery, others, copy, deadline, is_wanted))
            replies = [next(again) if reply is NOT_SENT else reply for reply in replies]
        sent += [one for one, reply in zip(group, replies, strict=True) if reply.ok]
        if refusals := [reply for reply in replies if not reply.ok]:
            log.warning("id=%s %d stay on the shared copy: %s", scan.id, len(refusals), refusals[0])
    return Split(on_one_copy(_without(waiting, sent)), sent, earlier)


async def _send(
    delivery: Delivery, group: Sequence[Outcome], copy: bytes, deadline: float, is_wanted: Callable[[], bool]
) -> list[Reply]:
    def may_begin() -> bool:
        limit.reschedule(None)  # the relay may take it from here on, so its answer is worth the wait
        return is_wanted()

    if asyncio.get_running_loop().time() < deadline:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline) as limit:
                return await delivery.send([outcome.recipient for outcome in group], copy, may_begin)
    return [TOO_SLOW] * len(group)


def _without(outcomes: Sequence[Outcome], others: Sequence[Outcome]) -> list[Outcome]:
    gone = {outcome.recipient for outcome in others}
    return [outcome for outcome in outcomes if outcome.recipient not in gone]
