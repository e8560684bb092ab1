"""Who a message says wrote it, and who it says passed it on. None of this is proof."""

import re
from collections.abc import Iterable
from itertools import islice

from spamd.checks.authentication.findings import Result, are_aligned
from spamd.mail.addresses import MAX_HEADER_CHARS, read_mailbox, read_mailboxes
from spamd.mail.decoding import ENCODED_WORD
from spamd.mail.domains import domain_of
from spamd.mail.message import Message
from spamd.mail.mime import FieldReader
from spamd.mail.networks import is_private, read_address
from spamd.mail.received import read_hops
from spamd.mail.structured import QUOTED, without_comments

MAX_AUTHORS = 4  # besides the first; half from each end, since readers show the first or the last
MAX_MARKS = 20
MAX_HOPS = 30

_FROM, _ADDRESSEES = FieldReader("from"), FieldReader("to", "cc")
_MAILBOX = re.compile(rf'(?>(?:{QUOTED}|{ENCODED_WORD.pattern}|[^,;>"])+)>?')
# List-Unsubscribe is no mark of a list: all bulk mail has it.
_OF_LISTS = {"list-id", "list-post", "mailing-list", "x-mailing-list", "x-beenthere"}
_OF_FORWARDERS = {
    "delivered-to",
    "resent-from",
    "x-forwarded-for",
    "x-forwarded-to",
    "x-sieve-redirected-from",
}
_MARKS = FieldReader("sender", *_OF_LISTS, *_OF_FORWARDERS)
_REWRITTEN = re.compile(r'\A"?srs[01][=+-]|\+srs=|\+caf_=', re.IGNORECASE)  # SRS, Microsoft's and Gmail's
_LIST_OWNER = re.compile(r"\Aowner-|[-+](?:bounces|owner|request|return)[-+@]|\+bnc", re.IGNORECASE)
_NAMED = re.compile(r"(?:[@<]|\A\s*+)((?>(?:[a-z0-9_-]++\.)+)[a-z0-9-]++)(?=[>;,?]|\s*+\Z)")


def authors(message: Message, has_one_header: bool = False) -> tuple[list[str], bool]:
    """The domains in From, and whether there is more than one header or address."""
    if has_one_header and message.written_from.count("@") <= 1:  # which spares a search of the headers
        return [domain_of(message.sender)], False
    values = [value for _, value in _FROM.all(message.head)]
    addresses = [message.sender]
    if len(values) > 1 or message.written_from.count("@") > 1:
        texts = (without_comments(value[:MAX_HEADER_CHARS]) for value in _ends(values))
        pieces = [found[0] for text in texts for found in _MAILBOX.finditer(text) if "@" in found[0]]
        addresses += [read_mailbox(piece.strip()).address for piece in _ends(pieces)]
    distinct = [*filter(None, dict.fromkeys(addresses))]
    return [*dict.fromkeys(map(domain_of, distinct))] or [""], len(values) > 1 or len(distinct) > 1


def intermediaries(head: str, sender: str, helo: str) -> list[str]:
    """The domains of the list or forwarder whose marks it bears, if any. `head` is as it reached the site."""
    marks = [(name.lower(), value) for name, value in _MARKS.all(head)[:MAX_MARKS]]
    names = {name for name, _ in marks}
    domains = []
    if names & _OF_LISTS:
        domains += _domains(value for name, value in marks if name not in _OF_FORWARDERS)
    if (
        names & _OF_FORWARDERS
        or _REWRITTEN.search(sender)
        or (names & _OF_LISTS and _LIST_OWNER.search(sender))
    ):
        domains += [domain_of(sender).lower(), helo.lower()]
        domains += _domains(value for name, value in marks if name in _OF_FORWARDERS)
    return [*filter(None, dict.fromkeys(domains))]


def addressees(head: str) -> list[str]:
    return [one.address for value in _ADDRESSEES.first(head).values() for one in read_mailboxes(value)]


def has_earlier_hop(head: str, client: str) -> bool:
    """Whether it crossed the internet before the client had it."""
    addresses, last = [hop.address for hop in islice(read_hops(head), MAX_HOPS)], read_address(client)
    earlier = addresses[addresses.index(last) :] if last in addresses else addresses
    return any(address and address != last and not is_private(address) for address in earlier)


def proven_among(claimed: list[str], results: Iterable[Result]) -> str | None:
    """The domain of theirs that passed. Empty if none did, and None if a failed lookup leaves that open."""
    theirs = {word: domain for word, domain in results if any(are_aligned(domain, one) for one in claimed)}
    return theirs.get("pass", None if "temperror" in theirs else "")


def _domains(values: Iterable[str]) -> list[str]:
    return [found[1] for value in values if (found := _NAMED.search(value[:500].lower()))]


def _ends(items: list[str]) -> list[str]:
    half = MAX_AUTHORS // 2
    return items[:half] + items[half:][-half:]
