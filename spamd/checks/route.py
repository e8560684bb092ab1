"""Where a message comes from: outside, the site's own machines, or a user who logged in.

The mail server's word comes first, then its own `Received`. The header below is believed only if the hop
above came from one of the site's machines. In doubt the client is unknown and the mail is incoming, since
a wrong client fails SPF, and outgoing mail is not filtered.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice, repeat, tee
from operator import contains

from spamd.checks import Incoming, Origin
from spamd.config import Settings
from spamd.evidence import OUTGOING, Signal
from spamd.mail.domains import MAX_HOST_CHARS, domain_of, within
from spamd.mail.envelope import Envelope, Via
from spamd.mail.message import Message
from spamd.mail.networks import is_private, read_address
from spamd.mail.received import Hop, IpAddress, Kind, read_hops
from spamd.mail.text import printable
from spamd.site import Site

NAME = "route"
INSIDE = "route.inside"
MOST_HOPS = 30
NAMELESS = "unknown"  # a login for which neither the header nor the envelope has a name

_LOCAL_ADDRESS = re.compile(r"[\w.-]+(?:@(?:[\w-]+|[\w.-]+\.(?:localdomain|local|lan|internal)))?")  # cron's
# Not `is_private`, which includes the ranges for documentation.
_INSIDE_GMAIL = re.compile(r"2002:a[0-9a-f:]++|10\.[\d.]++")
_INSIDE_MICROSOFT = (".prod.outlook.com", ".outlook.office365.com", ".prod.exchangelabs.com")


def trace(message: Message, envelope: Envelope, settings: Settings) -> Origin:
    """Of live mail."""
    sender = envelope.sender if envelope.via or envelope.sender or envelope.client else None
    told = Hop(Kind.SMTP, read_address(envelope.client), envelope.helo)
    if envelope.login:
        return Origin(*_client(told, settings), sender, envelope.login, is_outgoing=True)
    hops: Iterator[Hop] = islice(read_hops(message.head), MOST_HOPS)
    if envelope.via is Via.MILTER or (told.address and not envelope.via):  # the top header is the sender's
        top, is_sure = told, True
    else:
        top, shown = _top(hops)
        sender, is_sure = shown if sender is None else sender, bool(told.address) or envelope.via is Via.EXIM
        if told.address:
            top, hops = _as_told(told, top, hops, settings)
    hops, again = tee(hops)
    last, login, is_inside = _walk(top, hops, settings, is_sure=is_sure)
    if login is not None:
        return Origin(*_client(last, settings), sender, login or _name(sender), is_outgoing=True)
    entry = _entry(chain([top], again), settings)
    # A stranger behind NAT has a private address too, and must not get past the checks by the envelope alone.
    writer, is_private_client = sender or message.sender, last.address is not None
    names = (writer, message.sender) if is_private_client else (writer,)
    if is_inside and all(_is_own_name(_domain(name), settings) for name in names):
        return Origin(
            sender=sender, is_inside=True, is_outgoing=_leaves_the_site(envelope, settings), entry=entry
        )
    if is_inside and not is_private_client and _LOCAL_ADDRESS.fullmatch(writer):
        return Origin(sender=sender, is_inside=True, entry=entry)
    return Origin(*_client(last, settings), sender, entry=entry)


def trace_stored(message: Message, settings: Settings) -> Origin:
    """Of stored mail that spamd has no record of."""
    hops: Iterator[Hop] = dropwhile(_is_inside_provider, islice(read_hops(message.head), MOST_HOPS))
    top, sender = _top(hops)
    hops, again = tee(hops)
    last, login, _ = _walk(top, hops, settings, is_sure=False)
    entry = _entry(chain([top], again), settings)
    return Origin(*_client(last, settings), sender, entry=entry) if login is None else Origin()


def check(incoming: Incoming, site: Site) -> list[Signal]:
    if incoming.origin.is_outgoing:
        return [Signal(OUTGOING, "One of the site's users or machines sent it.")]
    return [Signal(INSIDE, "One of the site's machines wrote it.")] * incoming.origin.is_inside


_UNKNOWN = Hop(Kind.OTHER)


def _top(hops: Iterator[Hop]) -> tuple[Hop, str | None]:
    """Takes the mail server's own hop, below any delivery to the mailbox; and the sender that they show."""
    sender = None
    for hop in hops:
        sender = hop.sender if sender is None else sender
        if hop.kind is not Kind.LMTP:
            return hop._replace(was_delivered=False) if hop.was_delivered else hop, sender
    return _UNKNOWN, sender


def _as_told(told: Hop, top: Hop, hops: Iterator[Hop], settings: Settings) -> tuple[Hop, Iterator[Hop]]:
    """The listener's hop, with the login from its header, which may lie below a filter's; and the rest."""
    passed = []
    for hop in chain([top] * (top is not _UNKNOWN), hops):
        if hop.address == told.address:
            return told._replace(helo=told.helo or hop.helo, login=hop.login), hops
        passed.append(hop)
        if not _is_own(hop.address, settings):
            break
    return told, chain(passed, hops)


def _walk(
    top: Hop, hops: Iterable[Hop], settings: Settings, *, is_sure: bool
) -> tuple[Hop, str | None, bool]:
    """The hop by which it reached the site, the login there, and whether it was written inside.

    For mail that was, the hop is that of a private address outside `own_networks`, if there is one.
    `is_sure` says that the site's mail server stands behind `top`. Otherwise that may be a provider's.
    """
    is_ours = may_log_in = is_sure or _is_own_name(top.by, settings)
    unbelieved, relayed_login = _UNKNOWN, None
    for count, hop in enumerate(chain([top], hops), 1):
        is_believed = unbelieved is _UNKNOWN
        is_own = hop.kind is Kind.LOCAL or _is_own(hop.address, settings)
        if hop.kind is Kind.OTHER or hop.was_delivered or count >= MOST_HOPS:
            return _UNKNOWN, None, False  # fetched, or sent on by a forward
        if hop.login is not None:
            if not (is_believed and may_log_in and (hop is top or _is_own_name(hop.by, settings))):
                return _UNKNOWN, None, False
            if not is_own:
                return hop, hop.login, False
            relayed_login = hop.login  # a relay may log in too, so look below
        if not is_own:
            if not (hop.address and is_private(hop.address)):
                return hop if is_believed else _UNKNOWN, None, False
            unbelieved = hop  # behind NAT every sender has such an address
        # What loopback hands in may have no header of its own, and then the next is a stranger's.
        may_log_in = is_own and hop.address is not None and not hop.address.is_loopback
    return unbelieved, relayed_login, is_ours


def _entry(hops: Iterable[Hop], settings: Settings) -> str:
    """The first address that is not the site's, or else the machine that wrote it. Never a mere relay's."""
    writer = None
    for count, hop in enumerate(hops if "client" in settings.rulebook.fields else (), 1):
        if hop.kind is Kind.OTHER or hop.was_delivered or count >= MOST_HOPS:
            return ""
        if not (hop.kind is Kind.LOCAL or _is_own(hop.address, settings)):
            return str(hop.address or "")
        if hop.address and not (writer and hop.address.is_loopback):
            writer = hop.address
    return str(writer or "")


def _client(hop: Hop, settings: Settings) -> tuple[str, str]:
    is_public = hop.address and not (is_private(hop.address) or _is_own(hop.address, settings))
    return (str(hop.address), hop.helo) if is_public else ("", "")


def _is_own(address: IpAddress | None, settings: Settings) -> bool:
    if address is None:
        return False
    return address.is_loopback or any(map(contains, settings.own_networks, repeat(address)))


def _is_own_name(name: str, settings: Settings) -> bool:
    """One of the site's domains, a name below one, or this machine."""
    return name == settings.hostname.lower() or bool(
        within(name[-MAX_HOST_CHARS:], settings.users.all_domains)
    )


def _leaves_the_site(envelope: Envelope, settings: Settings) -> bool:
    domains = (_domain(recipient.address) for recipient in envelope.recipients)
    outside = (name for name in domains if "." in name and not name.startswith(("localhost.", "[")))
    return bool(settings.users.all_domains) and not all(_is_own_name(name, settings) for name in outside)


def _is_inside_provider(hop: Hop) -> bool:
    return hop.by.endswith(_INSIDE_MICROSOFT) or bool(not hop.address and _INSIDE_GMAIL.fullmatch(hop.by))


def _domain(address: str) -> str:
    return domain_of(address).lower().rstrip(".")


def _name(sender: str | None) -> str:
    return printable(sender or NAMELESS)
