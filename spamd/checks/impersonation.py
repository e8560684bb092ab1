"""Mail from outside that poses as the site's own."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from spamd.checks import Incoming, tables
from spamd.checks.author import ADDRESS, Author
from spamd.checks.known import LEAST_LETTERS, owner_of
from spamd.evidence import AUTHENTICATED, INDIRECT, UNAUTHENTICATED, Signal
from spamd.mail.addresses import read_mailbox
from spamd.mail.domains import DOMAIN, domain_of, is_free_mail, label_of, organisation, within
from spamd.mail.likeness import is_one_slip_apart, plain, skeleton
from spamd.mail.message import Message
from spamd.site import Site

NAME = "impersonation"

# Nobody can register these (RFC 2606), and test mail goes between them.
_RESERVED = {f"example.{ending}" for ending in ("com", "net", "org", "example", "invalid", "test")}
_HOST = re.compile(r"https?://([\w.-]{1,253}+)(?:[/?#]|\Z)")
_LIKENESSES = {
    "look-alike": "is made to look like",
    "near-miss": "is one letter away from",
    "namesake": "has the same name as",
}


def check(incoming: Incoming, site: Site) -> list[Signal]:
    if not (author := incoming.author):
        return []
    domains, found = site.settings.users.all_domains, incoming.found
    if own := within(author.domain, domains):
        is_forged = UNAUTHENTICATED in found and INDIRECT not in found
        detail = f"It claims to be from {own}, but came from outside with no proof of that."
        return [Signal(f"{NAME}.own-domain", detail)] if is_forged else []
    signals = [*_posing_name(author, incoming, site)] if "." in author.name else []
    if domains:
        reply_to = incoming.message.fields.get("reply-to")
        replies = domain_of(read_mailbox(reply_to).address) if reply_to else ""
        for whose, domain in (("The sender's domain", author.domain), ("The domain for replies", replies)):
            if likeness := likeness_to(domain, domains):
                kind, own = likeness
                return [*signals, Signal(f"{NAME}.{kind}", f"{whose}, {domain}, {_LIKENESSES[kind]} {own}.")]
    return signals


@lru_cache(1024)
def likeness_to(domain: str, domains: frozenset[str]) -> tuple[str, str] | None:
    """How somebody else's domain resembles one of the site's, and which."""
    if not (domain and domains) or is_free_mail(domain) or owner_of(domain):
        return None
    theirs, label, found = organisation(domain), label_of(domain), {}
    key, label_key, spread = skeleton(theirs), skeleton(label), f".{domain.replace('-', '.')}."
    for own, own_label, own_key, own_label_key in _spellings(domains):
        if theirs == own:
            return None
        if theirs in _RESERVED and f".{own}." not in f".{domain}":
            continue
        is_long = len(own_label) >= LEAST_LETTERS
        if key == own_key or f".{own}." in f".{domain}":
            # Many firms have their name both with and without a hyphen.
            is_hyphen = theirs.replace("-", "") == own.replace("-", "")
            found["near-miss" if is_hyphen else "look-alike"] = own
        elif label == own_label:
            found["near-miss" if is_one_slip_apart(theirs, own) else "namesake"] = own
        elif is_long and label_key == own_label_key:
            found["look-alike" if label.replace("-", "") != own_label.replace("-", "") else "namesake"] = own
        elif is_long and (is_one_slip_apart(label, own_label) or f".{own}." in spread):
            found["near-miss"] = own
    return next(((kind, found[kind]) for kind in _LIKENESSES if kind in found), None)


@lru_cache(4)
def _spellings(domains: frozenset[str]) -> Sequence[tuple[str, str, str, str]]:
    owned = sorted({organisation(domain) for domain in domains if not is_free_mail(domain)})
    return [(own, label_of(own), skeleton(own), skeleton(label_of(own))) for own in owned]


@lru_cache(4)
def _skeletons(domains: frozenset[str]) -> frozenset[str]:
    return frozenset(map(skeleton, domains))


def _posing_name(author: Author, incoming: Incoming, site: Site) -> Iterator[Signal]:
    name, domains = plain(author.name), site.settings.users.all_domains
    # At a free mail service, the others' addresses are not the site's.
    shown = [
        found[0]
        for found in ADDRESS.finditer(name)
        if found[0] != author.address and site.mailboxes.name(found[0]) in incoming.mailboxes
    ]
    shown += [
        domain
        for domain in DOMAIN.findall(name)
        if not is_free_mail(domain) and within(skeleton(domain), _skeletons(domains))
    ]
    if not shown or author.organisation in map(organisation, domains):
        return
    if AUTHENTICATED in incoming.found and _is_form(author, shown, incoming.message, domains):
        return
    is_proven = AUTHENTICATED in incoming.found or INDIRECT in incoming.found
    if is_proven and (author.is_service or author.says_via):
        yield Signal(f"{NAME}.via", f"{author.domain} says that it writes for {shown[0]}.")
    else:
        yield Signal(
            f"{NAME}.own-name", f"The sender's name shows {shown[0]}, but the address is an outsider's."
        )


def _is_form(author: Author, shown: list[str], message: Message, domains: frozenset[str]) -> bool:
    """A contact form's service writes under the web site's name, poses as no office, and lures nowhere."""
    if "@" in author.name or author.is_free_mail or "reply-to" not in message.fields or message.files:
        return False
    hosts = (_HOST.match(target.lower()) for target, _ in message.links if not target.startswith("mailto:"))
    return (
        all(within(name, domains) for name in shown)
        and tables.words("roles").isdisjoint(author.words)
        and all(host and within(host[1], domains) for host in hosts)
    )
