"""From stored mail to its evidence, with no use of the network."""

import json
import re
import time
from collections.abc import Sequence
from itertools import filterfalse

from spamd import SpamdError, StoreError
from spamd.checks import Incoming, Origin, correspondents, gather, route
from spamd.evidence import REPUTATION, Arrival, Evidence, read_arrival
from spamd.mail.envelope import Envelope
from spamd.mail.message import Message, read_message
from spamd.records import SITE
from spamd.site import Site
from spamd.store import direct

STORED_SECONDS = 60.0  # for the attachments of stored mail, where no sender waits
DATABASE_REST_SECONDS = 60.0
_READERS = [check for check in gather.CHECKS if hasattr(check, "stored")]
_STAMPED_ID = re.compile(r"X-Spamd-Verdict: [^\n]*id=([0-9a-f]{16})")


def recall(
    site: Site, raws: Sequence[bytes], mailbox: str = SITE, *, to_learn: bool = False
) -> list[Evidence]:
    """Of stored mail. What it cannot show by itself comes from its decision, for as long as that is kept."""
    messages = [read_stored(raw) for raw in raws]
    arrivals = _arrivals(site, messages, mailbox, to_learn)
    incoming = (Incoming(*both, Envelope(), mailboxes=[mailbox]) for both in zip(raws, messages, strict=True))
    return [_evidence(one, arrivals.get(one.message.identity), site) for one in incoming]


def _evidence(incoming: Incoming, arrival: Arrival | None, site: Site) -> Evidence:
    if arrival:
        envelope, signals = arrival
        is_inside = any(signal.name == route.INSIDE for signal in signals)
        origin = Origin(is_inside=is_inside, entry=envelope.client)
        evidence = gather.complete(incoming._replace(envelope=envelope, origin=origin), signals.copy(), site)
        once = {signal[:3]: signal._replace(mailbox="") for signal in evidence.signals}
        return evidence._replace(signals=[*once.values()])
    incoming = incoming._replace(origin=route.trace_stored(incoming.message, site.settings))
    signals = [signal for check in _READERS for signal in gather.run(check, check.stored, incoming, site)]
    return gather.complete(incoming, signals, site)


def recall_one(site: Site, raw: bytes, mailbox: str = SITE, *, to_learn: bool = False) -> Evidence:
    if not raw.strip():
        raise SpamdError("the message is empty")
    return recall(site, [raw], mailbox, to_learn=to_learn)[0]


def _arrivals(site: Site, messages: list[Message], mailbox: str, to_learn: bool) -> dict[str, Arrival]:
    """A copy with no stamp may be a resend with other headers, so the offline checks run afresh."""
    if not (messages and site.exists and (to_learn or time.monotonic() >= site.ask_again_at)):
        return {}
    stamps = [found[1] for message in messages if (found := _STAMPED_ID.search(message.head))]
    try:
        rows = site.query(
            *direct.arrivals([one.identity for one in messages], stamps, mailbox), migrate=to_learn
        )
    except StoreError:
        if to_learn:
            raise
        site.ask_again_at = time.monotonic() + DATABASE_REST_SECONDS  # judging goes on without it
        return {}
    offline = (check for check in filterfalse(gather.is_remote, gather.CHECKS) if check is not route)
    local, arrivals = tuple(f"{check.NAME}." for check in offline), {}
    for identity, arrival, stamped, is_own in rows:
        envelope, signals = read_arrival(json.loads(arrival))
        afresh = (REPUTATION,) if stamped else (REPUTATION, *local)
        afresh += () if is_own else (f"{correspondents.NAME}.",)  # those are another's secret
        arrivals[identity] = envelope, [one for one in signals if not one.name.startswith(afresh)]
    return arrivals


def read_stored(raw: bytes) -> Message:
    """With its attachments, whose readers are loaded only for mail that has any."""
    if not (message := read_message(raw)).files:
        return message
    from spamd.mail.attachments.summary import with_attachments

    return with_attachments(message, time.monotonic() + STORED_SECONDS)
