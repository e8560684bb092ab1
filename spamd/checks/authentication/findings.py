"""What SPF, DKIM and DMARC found, whoever ran them, and the signals that follow from it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from spamd.evidence import AUTHENTICATED, INDIRECT, UNAUTHENTICATED, Signal
from spamd.mail.domains import organisation

MAX_SIGNATURES = 5

# The results that each method has (RFC 8601, 2.7), in plain words.
SENTENCES = {
    "spf": {
        "pass": "{} lets this server send its mail.",
        "fail": "{} does not let this server send its mail.",
        "softfail": "{} doubts that this server sends its mail.",
        "neutral": "{} does not say whether this server sends its mail.",
        "none": "{} does not list the servers that send its mail.",
        "temperror": "The servers of {} could not be looked up.",
        "permerror": "The list of the servers of {} has an error.",
    },
    "dkim": {
        "pass": "{} signed it.",
        "fail": "The signature of {} does not match the message.",
        "policy": "The signature of {} is too weak, or leaves part of the message out.",
        "neutral": "The signature of {} is only a test.",
        "none": "It is not signed.",
        "temperror": "The key of {} could not be looked up.",
        "permerror": "The signature of {} or its key cannot be used.",
    },
    "dmarc": {
        "pass": "It meets the DMARC policy of {}.",
        "fail": "It does not meet the DMARC policy of {}.",
        "none": "{} has no DMARC policy.",
        "temperror": "The DMARC policy of {} could not be checked.",
        "permerror": "The DMARC policy of {} cannot be applied.",
    },
}
_DOMAIN = re.compile(r"(?>(?:[a-z0-9_-]{1,63}+\.)+)[a-z0-9-]{1,63}+")
_POLICIES = {"quarantine": "treated as spam", "reject": "refused"}


class Result(NamedTuple):
    word: str  # such as "pass"
    domain: str = ""


class FromDomain(NamedTuple):
    """A domain in From, and how it fared."""

    domain: str
    dmarc: str = ""  # the result, if there is one
    is_proven: bool | None = None  # whether an aligned domain passed; None if that cannot be told
    policy: str = "none"  # what the domain asks for mail that fails


class Findings(NamedTuple):
    spf: Result | None = None
    dkim: Sequence[Result] = ()
    authors: Sequence[FromDomain] = ()
    has_several_senders: bool = False
    intermediary: str | None = ""  # a list or forwarder that proved who it is; None if that cannot be told


def is_domain(name: str) -> bool:
    return len(name) <= 253 and _is_short_domain(name)


@lru_cache(1024)
def _is_short_domain(name: str) -> bool:
    return bool(_DOMAIN.fullmatch(name))


def is_within(name: str, domain: str) -> bool:
    return name == domain or name.endswith(f".{domain}")


def are_aligned(one: str, other: str) -> bool:
    """Relaxed alignment. A public suffix is an organisation of its own, and so is each tenant under it."""
    return bool(one and other) and (one == other or organisation(one) == organisation(other))


def conclude(findings: Findings) -> list[Signal]:
    signals = [_signal("spf", findings.spf)] if findings.spf else []
    signals += [_signal("dkim", result) for result in findings.dkim]
    authors = findings.authors or [FromDomain("")]
    author = max(authors, key=_gravity) if len(authors) > 1 else authors[0]
    if findings.has_several_senders:
        signals.append(Signal("auth.several-senders", "It has more than one From address."))
        if author.is_proven:
            author = FromDomain(author.domain, "permerror")
    if author.dmarc:
        signals.append(_signal("dmarc", Result(author.dmarc, author.domain)))
    return signals + _verdict(author, findings.intermediary)


def _verdict(author: FromDomain, intermediary: str | None) -> list[Signal]:
    domain = author.domain or "the sender"
    if author.is_proven:
        return [Signal(AUTHENTICATED, f"It is proven to come from {domain}.")]
    signals = []
    if author.is_proven is False:
        signals.append(Signal(UNAUTHENTICATED, f"Nothing proves that it comes from {domain}."))
        if intermediary == "" and (fate := _POLICIES.get(author.policy)):
            signals.append(Signal(f"auth.{author.policy}", f"{domain} asks that such mail be {fate}."))
    if intermediary:
        signals.append(Signal(INDIRECT, f"It came through a mailing list or forwarder at {intermediary}."))
    return signals


def _gravity(author: FromDomain) -> tuple[bool, ...]:
    """A reader may be shown any of several addresses, so the one that fared worst counts."""
    failed, policy = author.is_proven is False, author.policy
    return failed and policy == "reject", failed and policy == "quarantine", failed, not author.is_proven


def _signal(method: str, result: Result) -> Signal:
    domain = result.domain if is_domain(result.domain) else ""  # it goes into a header
    return _remembered_signal(method, result.word, domain)


@lru_cache(1024)
def _remembered_signal(method: str, word: str, domain: str) -> Signal:
    return Signal(f"{method}.{word}", SENTENCES[method][word].format(domain or "an unnamed domain"), domain)
