"""DMARC (RFC 9989): a domain's policy, found by the tree walk, and which domains may speak for it.

Few public suffixes say `psd=y` yet, so the public suffix list bounds an organisation too. DNS can make an
organisation smaller than the list has it, but never larger.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from spamd.checks.authentication.findings import FromDomain, Result, are_aligned, is_domain, is_within
from spamd.checks.resolver import Resolver
from spamd.mail.domains import organisation

MAX_QUERIES = 8  # of one walk (4.10)
CACHED_CHARS = 300  # a longer record is read each time, which keeps the cache small
_POLICIES = ("none", "quarantine", "reject")

Tags = Mapping[str, str]


class Policy(NamedTuple):
    tags: Tags  # empty if no record applies
    is_inherited: bool = False


async def discover(resolver: Resolver, domain: str) -> Policy:
    """4.10.1: the domain's own record, or else its organisation's, or else its public suffix's."""
    if not is_domain(domain):
        return Policy({})
    if tags := await _record(resolver, domain):
        return Policy(tags)
    top, records = await _walk(resolver, domain)
    above = (tags for name, tags in records.items() if is_within(top, name))
    return Policy(next(above, {}), is_inherited=True)


async def evaluate(
    resolver: Resolver, domain: str, policy: Policy, spf: Result | None, dkim: Sequence[Result]
) -> FromDomain:
    """`spf` is None if the client is not known."""
    tags = policy.tags
    results = [(one, "adkim") for one in dkim] + ([(spf, "aspf")] if spf else [])
    related = [
        one
        for one, mode in results
        if are_aligned(one.domain, domain) and (one.domain == domain or tags.get(mode) != "s")
    ]
    passed = [one.domain for one in related if one.word == "pass"]
    if domain in passed or any([await _share_organisation(resolver, domain, one) for one in passed]):
        return FromDomain(domain, "pass" if tags else "none", True)
    if any(one.word == "temperror" for one in related):
        return FromDomain(domain, "temperror" if tags else "none")
    # A valid signature with a testing key earns no trust (RFC 6376, 3.6.1), but no forger made it.
    is_open = not spf or any(one.word == "neutral" and one is not spf for one in related)
    if not tags:
        return FromDomain(domain, "none" if domain else "", None if is_open else False)
    if is_open:
        return FromDomain(domain)
    return FromDomain(domain, "fail", False, await _requested(resolver, domain, policy))


async def _requested(resolver: Resolver, domain: str, policy: Policy) -> str:
    tags = policy.tags
    if "p" not in tags or any(tags.get(name, "none") not in _POLICIES for name in ("p", "sp", "np")):
        return "none"
    asked = tags["p"]
    if policy.is_inherited:
        asked = tags.get("sp", asked)
        if tags.get("np", asked) != asked and not (await resolver.ask(domain, "A")).exists:
            asked = tags["np"]
    # A policy on trial is one step milder. So is one for only a share of the mail (RFC 7489, 6.6.4).
    share = tags.get("pct", "")
    is_trial = tags.get("t") == "y" or (share.isdecimal() and len(share) < 3)
    return _POLICIES[max(0, _POLICIES.index(asked) - is_trial)]


async def _share_organisation(resolver: Resolver, one: str, other: str) -> bool:
    return (await _walk(resolver, one))[0] == (await _walk(resolver, other))[0]


async def _walk(resolver: Resolver, domain: str) -> tuple[str, dict[str, Tags]]:
    """4.10.2: the organisational domain, and the records on the way up."""
    labels, registered = domain.split("."), organisation(domain)
    above = [".".join(labels[start:]) for start in range(max(1, len(labels) - MAX_QUERIES + 1), len(labels))]
    records: dict[str, Tags] = {}
    for name in [domain, *above]:
        is_suffix = len(name) < len(registered)
        if is_suffix and records:  # nothing up there could change the outcome
            break
        if not (tags := await _record(resolver, name)):
            continue
        records[name] = tags
        if is_suffix:
            return registered, records if tags.get("psd") == "y" else {}
        if tags.get("psd") == "n":
            return name, records
        if tags.get("psd") == "y":
            return ".".join(labels[-name.count(".") - 2 :]), records
    # With no record at the registered domain, the highest one below it gives the policy.
    return registered, records | ({registered: [*records.values()][-1]} if records else {})


async def _record(resolver: Resolver, domain: str) -> Tags:
    """Two records are as good as none."""
    texts = (await resolver.ask(f"_dmarc.{domain}", "TXT")).records
    found = [tags for text in texts if (tags := (_cached if len(text) <= CACHED_CHARS else _tags)(text))]
    return found[0] if len(found) == 1 else {}


def _tags(text: str) -> Tags:
    specs = text.replace(" ", "").replace("\t", "").split(";")
    if specs[0] not in ("v=DMARC1", "V=DMARC1"):
        return {}
    return dict(spec.lower().partition("=")[::2] for spec in reversed(specs))


_cached = lru_cache(512)(_tags)
