"""Runs SPF, DKIM and DMARC side by side. What is late is a temporary error, and the rest still counts."""

import re
from itertools import chain

from spamd.checks import Incoming, Origin
from spamd.checks.authentication import claims, dmarc
from spamd.checks.authentication.dkim import Verifier
from spamd.checks.authentication.findings import Findings, FromDomain, Result, are_aligned
from spamd.checks.authentication.spf import check_host
from spamd.checks.resolver import Resolver
from spamd.checks.side_by_side import side_by_side
from spamd.mail.addresses import spellings
from spamd.mail.domains import domain_of, organisation
from spamd.mail.envelope import Via
from spamd.mail.message import read_head
from spamd.mail.mime import MAX_HEADER_BYTES

SPARE_SECONDS = 0.2  # to conclude from what has come, before the checks' deadline
LAST_STEP_SECONDS = 0.3  # kept for what hangs on the first results
MAX_INTERMEDIARIES = 4  # whose SPF is asked
OWN_HOSTS = "v=spf1 a mx"  # stands in for the record of one that has none

_FIRST_HOP = re.compile(r"^received:", re.IGNORECASE | re.MULTILINE)
_DELIVERED_TO = re.compile(r"^delivered-to:", re.IGNORECASE | re.MULTILINE)


async def find(incoming: Incoming, resolver: Resolver) -> Findings:
    deadline = incoming.deadline - SPARE_SECONDS
    message, origin = incoming.message, incoming.origin
    sender = _in_ascii(message.sender if origin.sender is None else origin.sender)
    verifier = Verifier(_head_bytes(incoming), message.body, resolver)
    domains, has_several = claims.authors(message, verifier.count(b"from") == 1)
    signatures = verifier.signatures(domains[0])

    jobs = chain(
        [check_host(resolver, origin.client, sender, origin.helo)] if origin.client else [],
        map(verifier.verify, signatures),
        (dmarc.discover(resolver, domain) for domain in domains),
    )
    results = iter(await side_by_side(deadline - LAST_STEP_SECONDS, jobs))
    spf = None
    if origin.client:
        spf = next(results) or Result("temperror", (domain_of(sender) or origin.helo).lower())
    dkim = [Result(next(results) or "temperror", one.domain) for one in signatures]

    async def judge(domain: str, policy: dmarc.Policy | None) -> FromDomain | None:
        if not policy:
            return None
        found = await dmarc.evaluate(resolver, domain, policy, spf, dkim)
        is_notice = found.is_proven is False and not sender and not has_several
        is_excused = is_notice and await _may_send_for(domain, origin, resolver)
        return found._replace(is_proven=None) if is_excused else found

    # With the policy unknown, alignment may be strict.
    authors = [
        found or FromDomain(domain, "temperror", True if Result("pass", domain) in (spf, *dkim) else None)
        for domain, found in zip(
            domains, await side_by_side(deadline, map(judge, domains, results)), strict=True
        )
    ]
    findings = Findings(spf, dkim or [Result("none")], authors, has_several)
    if all(author.is_proven for author in authors):
        return findings
    is_signed = any(are_aligned(one.domain, domains[0]) for one in dkim)
    claimed, known = _claimed(incoming, is_signed), [*dkim, spf] if spf else dkim
    proven = await _proven(claimed, known, origin, resolver, deadline)
    return findings._replace(
        intermediary="a domain that could not be looked up" if proven is None else proven
    )


async def _may_send_for(domain: str, origin: Origin, resolver: Resolver) -> bool:
    """Bounces and absence notices have no envelope sender, and are seldom signed. So they fail DMARC."""
    for name in dict.fromkeys((domain, organisation(domain))):
        if (await check_host(resolver, origin.client, "", name)).word in ("pass", "temperror"):
            return True
    return False


def _claimed(incoming: Incoming, is_signed: bool) -> list[str]:
    """The domains that may have passed it on. `is_signed` says that the author's signature is there."""
    head, origin = incoming.message.head, incoming.origin
    ours = {*incoming.mailboxes, *(one.address.lower() for one in incoming.envelope.recipients)}
    named, has_travelled = claims.addressees(head), claims.has_earlier_hop(head, origin.client)
    if named and ours.issuperset(named) and not (has_travelled or is_signed):
        return []  # it came straight here, whatever marks it bears
    if incoming.envelope.via is not Via.MILTER and (hop := _FIRST_HOP.search(head)):
        head = _DELIVERED_TO.sub("", head[: hop.start()]) + head[hop.start() :]  # the site's own
    claimed = claims.intermediaries(head, origin.sender or "", origin.helo)
    if has_travelled and ours.isdisjoint(named):  # an alias leaves no mark but the address in To
        claimed += [domain_of(origin.sender or "").lower()] * bool(claimed)  # a list's host
        here = {organisation(domain_of(address)) for address in (*ours, incoming.message.sender)}
        claimed += [domain for domain in map(domain_of, named) if organisation(domain) not in here]
    return claimed


async def _proven(
    claimed: list[str], known: list[Result], origin: Origin, resolver: Resolver, deadline: float
) -> str | None:
    """A forwarder may keep the envelope as it was. Then its own domain's SPF is asked about the client."""
    if (proven := claims.proven_among(claimed, known)) or not (claimed and origin.client):
        return proven
    helo = [origin.helo.lower()] * any(are_aligned(origin.helo.lower(), one) for one in claimed)
    names = [*dict.fromkeys(helo + claimed)][:MAX_INTERMEDIARIES]
    checks = [check_host(resolver, origin.client, "", name, OWN_HOSTS) for name in names]
    more = await side_by_side(deadline, checks)
    asked = [result or Result("temperror", name) for result, name in zip(more, names, strict=True)]
    return claims.proven_among(claimed, known + asked)


def _head_bytes(incoming: Incoming) -> bytes:
    head = incoming.message.head
    if "\ufffd" not in head:
        return head.encode()
    raw, _, body_start = read_head(incoming.raw)  # it is not UTF-8, and decoding lost bytes
    return raw[: min(body_start, MAX_HEADER_BYTES)]


def _in_ascii(address: str) -> str:
    return address if address.isascii() or "@" not in address else spellings(address)[0]
