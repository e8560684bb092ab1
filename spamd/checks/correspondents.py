"""Whether the sender is somebody whom the site writes to, or passes for one."""

import time
from collections.abc import Iterator

from spamd import DAY, SpamdError
from spamd.cache.correspondents import Correspondents, Fact, Kind
from spamd.checks import Incoming
from spamd.evidence import AUTHENTICATED, INDIRECT, Signal
from spamd.mail.domains import domain_of, organisation, party
from spamd.mail.likeness import name_key, skeleton
from spamd.mail.threads import Bounce, answered, message_ids, read_bounce
from spamd.site import Site

NAME = "correspondent"
BOUNCE_DAYS = 7  # mail servers give up sooner

_DETAILS = {
    "reply": "It answers mail that was sent from here to {party}.",
    "thread": "It answers mail that was sent from here, though not to {party}.",
    "known": "You have written to {address}.",
    "colleague": "It bears the name of somebody here, but comes from {address}.",
    "name": "It bears the name of somebody you write to, but comes from {address}.",
    "look-alike": "{party} looks like a domain that you write to, and is another.",
    "unsent": "It names {address} as its author, whose mail goes out from here, and this did not.",
    "bounce": "It returns mail that was sent from here.",
    "backscatter": "It returns mail that you never sent.",
}


def check(incoming: Incoming, site: Site) -> list[Signal]:
    try:
        model = site.model
    except SpamdError:  # nothing is stored yet
        return []
    if not model.progress.correspondents or incoming.origin.is_outgoing or incoming.origin.is_inside:
        return []
    known, address = model.profiles.correspondents, incoming.message.sender
    bounce = None if incoming.origin.sender else read_bounce(incoming.message)
    found = [*_of_bounce(bounce, incoming, known)] if bounce else []
    if address and not found:  # anybody can write as postmaster
        found += _of_sender(incoming, known, site)
    if incoming.is_live and INDIRECT in incoming.found and _was_not_sent(incoming, known, site):
        found.append(("unsent", ""))
    return [
        Signal(f"{NAME}.{fact}", _DETAILS[fact].format(address=address, party=party(address)), "", mailbox)
        for fact, mailbox in found
    ]


def _of_sender(incoming: Incoming, known: Correspondents, site: Site) -> Iterator[tuple[str, str]]:
    """Each fact with its mailbox. Trust needs proof, as anybody can write a friend's address."""
    address, is_proven = incoming.message.sender, AUTHENTICATED in incoming.found
    domain = organisation(domain_of(address))
    # A list puts its own address under its members' names.
    is_exempt = INDIRECT in incoming.found or domain in map(organisation, site.settings.users.all_domains)
    name = "" if is_exempt else name_key(incoming.message.sender_name)
    thread = [Fact(Kind.MESSAGE, one) for one in answered(incoming.message)] if is_proven else []
    written_to, colleague = Fact(Kind.PARTY, party(address)), Fact(Kind.COLLEAGUE, name)
    sites = known.known([*thread, written_to, colleague])
    is_reply = any(fact in sites for fact in thread)
    mailboxes = [*filter(None, dict.fromkeys(incoming.mailboxes))]
    if is_reply and (written_to in sites or not mailboxes):
        yield "reply" if written_to in sites else "thread", ""
    asked = (
        (Kind.ADDRESS, address),
        (Kind.DOMAIN, domain),
        (Kind.SKELETON, skeleton(domain)),
        (Kind.NAME, name),
    )
    for mailbox in mailboxes:
        own = {fact.kind for fact in known.known([Fact(*fact, mailbox) for fact in asked])}
        if is_reply and written_to not in sites:  # a machine may have written in this mailbox's name
            yield "reply" if own & {Kind.ADDRESS, Kind.DOMAIN} else "thread", mailbox
        if Kind.ADDRESS in own:
            if is_proven:
                yield "known", mailbox
        elif Kind.SKELETON in own and Kind.DOMAIN not in own and written_to not in sites:
            yield "look-alike", mailbox
        elif not (is_reply or (is_proven and Kind.DOMAIN in own)):
            if colleague in sites:
                yield "colleague", mailbox
            elif Kind.NAME in own and Kind.DOMAIN not in own:  # a forger would take the very address
                yield "name", mailbox


def _was_not_sent(incoming: Incoming, known: Correspondents, site: Site) -> bool:
    """Anybody can pose as a list that passes on a user's post. A real post has been seen on its way out."""
    if not site.mailboxes.is_local(author := site.mailboxes.name(incoming.message.sender)):
        return False
    sends = Fact(Kind.SENDS, "", author)
    ids = message_ids(incoming.message.fields.get("message-id", ""))[:1]
    return [*known.known([sends, *(Fact(Kind.MESSAGE, one) for one in ids)])] == [sends]


def _of_bounce(bounce: Bounce, incoming: Incoming, known: Correspondents) -> Iterator[tuple[str, str]]:
    if known.known([Fact(Kind.MESSAGE, one) for one in bounce.ids]):
        yield "bounce", ""
    elif incoming.is_live and (bounce.ids or bounce.recipients):  # later, what was sent has been forgotten
        for mailbox in filter(None, dict.fromkeys(incoming.mailboxes)):
            sends = Fact(Kind.SENDS, "", mailbox)
            # Mail that went out by another way is most likely for somebody they have written to before.
            own = known.known([sends, *(Fact(Kind.ADDRESS, one, mailbox) for one in bounce.recipients)])
            if [*own] == [sends] and not _may_be_from_before(bounce, own[sends]):
                yield "backscatter", mailbox


def _may_be_from_before(bounce: Bounce, watched_since: float) -> bool:
    from email.utils import mktime_tz, parsedate_tz  # slow to load

    earliest = time.time() - BOUNCE_DAYS * DAY
    dates = (parsed for parsed in map(parsedate_tz, bounce.dates) if parsed and 1990 < parsed[0] < 9999)
    return any(earliest < mktime_tz(date) < watched_since - 60 for date in dates)
