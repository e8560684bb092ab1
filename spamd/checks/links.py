"""Where a message's links lead, and whether that is where they seem to. None is fetched."""

import ipaddress
import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from spamd.checks import Incoming, known, tables
from spamd.checks.author import Author
from spamd.checks.impersonation import likeness_to
from spamd.evidence import UNAUTHENTICATED, Signal
from spamd.mail.domains import DOMAIN, is_free_mail, label_of, organisation, within
from spamd.site import Site

NAME = "link"
MAX_HOST_CHARS = 253
LEAST_SHARE = 0.25  # of the links

# The strongest first. A link is often several of these at once, so a message gets only one.
_PLACES = {
    "disguised": "A link is written so as to hide that it leads to {host}.",
    "look-alike": "A link leads to {host}, which is made to look like another domain.",
    "address": "A link leads to a bare address, {host}, and not to a name.",
    "hosted": "A link leads to {host}, where anybody can put up a page.",
    "odd-ending": "A link leads to {host}, whose ending is mostly used for spam.",
    "shortened": "A link goes through {host}, which hides where it leads.",
    "elsewhere": "The links lead to {host}, and none to the sender's domain.",
}
_DECEITS = ("disguised", "look-alike", "address")
_OWN, _TRACKER, _KNOWN = "own", "tracker", "known"

# As a browser reads it (URL Standard, 4.4): a backslash is a slash, and the last @ ends the user's name.
_TARGET = re.compile(
    r"(?:(?i:https?):[/\\]*+|//)(?:(?=[^/\\?#@]*+@)([^/\\?#]*)@|)(\[[^]]*+\]|[^/\\?#:\s),;|*\]]++)"
)
_SHOWN = re.compile(r"\s*+(?>(https?://|www\.)?)([\w.-]++)(?:[/:?#]\S*+)?\s*+", re.IGNORECASE)
_NUMBER = re.compile(r"(?:(?:0x[0-9a-f]++|[0-9]++)\.?){1,4}|\[.*\]")
_REDIRECT = re.compile(r"/(?:ck/a|amp/s/|url\?)")


def check(incoming: Incoming, site: Site) -> list[Signal]:
    if not incoming.message.links or not (author := incoming.author):
        return []
    domains = site.settings.users.all_domains
    places: defaultdict[str, list[str]] = defaultdict(list)  # the host of each link, by what it is
    lie = None
    for target, text in incoming.message.links:
        if not (found := _TARGET.match(target)):
            continue
        user, host = found[1], found[2][-MAX_HOST_CHARS:].lower()
        place = _place_of(host, author.organisation, domains)
        if user and "." in user and ":" not in user:
            place = "disguised"
        elif place == _KNOWN and _REDIRECT.match(target, found.end()):
            place = "shortened"
        places[place].append(host)
        if "." in text and not lie and place != _TRACKER:
            lie = _lie(text, host, author, incoming, domains)
    # People link to all sorts of things, and so does a sender who also links to a site of their own.
    if author.is_free_mail or author.owner or _OWN in places or not incoming.message.excerpt.markup:
        places[_KNOWN] += places.pop("elsewhere", [])
    return [*filter(None, (_worst(places), lie))]


def _worst(places: dict[str, list[str]]) -> Signal | None:
    """A newsletter of many links may well have a short or a hosted one among them."""
    count = sum(map(len, places.values()))
    for place in filter(places.__contains__, _PLACES):
        if place in _DECEITS or len(places[place]) >= LEAST_SHARE * count:
            return Signal(f"{NAME}.{place}", _PLACES[place].format(host=places[place][0]))
    return None


@lru_cache(1024)
def _place_of(host: str, senders: str, domains: frozenset[str]) -> str:
    host = host.rstrip(".")
    if "%" in host and DOMAIN.fullmatch(unquote(host).lower()):
        return "disguised"
    if _NUMBER.fullmatch(host):
        with suppress(ValueError):
            return "address" if ipaddress.ip_address(host.strip("[]")).is_global else _KNOWN
        return "disguised" if len(host) > 7 else _KNOWN
    if organisation(host) == senders:
        return _OWN
    if place := _place_for_all(host, domains):
        return place
    label, own = label_of(host), senders.partition(".")[0]
    return _OWN if label in own or own in label else "elsewhere"


@lru_cache(1024)
def _place_for_all(host: str, domains: frozenset[str]) -> str:
    """Whoever links to it. Empty for an ordinary name."""
    if within(host, tables.words("shorteners")):
        return "shortened"
    if within(host, tables.words("trackers")):
        return _TRACKER
    if known.is_hosted(host):
        return "hosted"
    if known.owner_of(host) or within(host, domains) or not DOMAIN.fullmatch(host):
        return _KNOWN
    borrowed, likeness = known.borrowed_by(host), likeness_to(host, domains)
    is_nested = borrowed and any(f".{own}." in f".{host}" for own in borrowed[0].domains)
    if is_nested or (borrowed and borrowed[1]) or (likeness and likeness[0] == "look-alike"):
        return "look-alike"
    return "odd-ending" if known.is_throw_away(host) else ""


def _lie(text: str, host: str, author: Author, incoming: Incoming, domains: frozenset[str]) -> Signal | None:
    """Senders count clicks through their own domain, or show their own and let a service count."""
    if not (found := _SHOWN.fullmatch(text)):
        return None
    shown, real = organisation(found[2].lower()[-MAX_HOST_CHARS:]), organisation(host)
    if label_of(shown) == label_of(real) or known.owner_of(real):
        return None
    if shown == author.organisation and UNAUTHENTICATED not in incoming.found:
        return None
    owner = known.owner_of(shown)
    is_trusted = (owner and owner.is_brand and not is_free_mail(shown)) or within(shown, domains)
    if not is_trusted and (real == author.organisation or not found[1]):  # it may be a file's name
        return None
    kind = "lies" if is_trusted and real != author.organisation else "differs"
    return Signal(f"{NAME}.{kind}", f"A link shows {shown}, but leads to {host}.")
