"""What the receiving server found, from its `Authentication-Results` headers (RFC 8601).

What it left out, and what was blanked or rewritten since, is unknown and no failure.
"""

import re
from typing import NamedTuple

from spamd.checks import Incoming
from spamd.checks.authentication import claims
from spamd.checks.authentication.findings import (
    MAX_SIGNATURES,
    SENTENCES,
    Findings,
    FromDomain,
    Result,
    are_aligned,
    is_domain,
)
from spamd.checks.authentication.trace import server_headers
from spamd.mail.mime import FieldReader
from spamd.mail.structured import COMMENT, QUOTED

_CLAUSE = re.compile(rf'((?>(?:[^;"()]++|{QUOTED}|{COMMENT})*))(;|\Z|.++)')
_PAIR = re.compile(rf'{QUOTED}|{COMMENT}|([\w./-]++)(?: ?= ?((?>(?:[^\s"(]++|{QUOTED})*)))?')
_POLICY = re.compile(r"[ (,.](p|sp|policy|dmarc|published-domain-policy|action)=o?(none|quarantine|reject)\b")
_SYNONYMS = {"hardfail": "fail", "bestguesspass": "none", "timeout": "temperror"}
_ECHOED = FieldReader("dkim-signature", "return-path")
_ESCAPED_SYNTAX = re.compile(
    r"(?:\A|;)\s*+i\s*+=[^;]*?(?:=\s*+(?:3\s*+[Bb]|2\s*+[0289]|0\s*+[9ADad])|[()\"])"
)


class Clause(NamedTuple):
    word: str
    properties: dict[str, str]
    text: str  # with its comments

    def value(self, *names: str) -> str:
        return next(filter(None, map(self.properties.get, names)), "")

    def result(self, *names: str) -> Result:
        domain = self.value(*names).rpartition("@")[2].strip('"<>.')
        return Result(self.word, domain if is_domain(domain) else "")


def find(incoming: Incoming, server_id: str) -> Findings:
    message = incoming.message
    domains, has_several = claims.authors(message)
    headers, arrived = server_headers(message.head, incoming.origin.client, server_id)
    clauses: dict[str, list[Clause]] = {}
    for _, text in reversed(headers):  # for each method, the top header that has it decides
        clauses |= _read(text)
    echoed = [(name.lower(), value) for name, value in _ECHOED.all(message.head)] if clauses else []
    if not clauses or any(_could_write_results(*field) for field in echoed):
        return Findings(has_several_senders=has_several)

    envelope = max(clauses.get("spf", ()), key=lambda one: "smtp.mailfrom" in one.properties, default=None)
    spf = envelope.result("smtp.mailfrom", "smtp.mail", "smtp.helo") if envelope else None
    dkim = [one.result("header.d", "header.i") for one in clauses.get("dkim", ())]
    if not dkim and all(name != "dkim-signature" for name, _ in echoed):
        dkim = [Result("none")]
    dmarc = clauses["dmarc"][0] if "dmarc" in clauses else None
    authors = [_author(domain, spf, dkim, dmarc) for domain in domains]
    if not dmarc and headers[0][0] == "mx.google.com":  # it says nothing where there is no policy
        authors = [author._replace(dmarc="none") for author in authors if author.domain]
    findings = Findings(spf, dkim[:MAX_SIGNATURES], authors, has_several)
    if all(author.is_proven for author in authors):
        return findings

    sender = envelope.value("smtp.mailfrom", "smtp.mail") if envelope else ""
    sender = (incoming.origin.sender or sender) if "@" not in sender else sender
    if not (claimed := claims.intermediaries(arrived, sender, incoming.origin.helo)):
        return findings
    results = [*dkim, *(one.result("smtp.helo") for one in clauses.get("spf", ())), spf or Result("none")]
    proven = claims.proven_among(claimed, results)
    return findings._replace(intermediary=proven or (None if spf == Result("pass") else proven))


def _author(domain: str, spf: Result | None, dkim: list[Result], dmarc: Clause | None) -> FromDomain:
    word, named = dmarc.result("header.from") if dmarc else Result("")
    if named and not are_aligned(named, domain):  # the server saw another From
        return FromDomain(domain) if domain else FromDomain(named, word)
    results = [*dkim, spf] if spf else dkim
    related = {one.word for one in results if are_aligned(one.domain, domain)}
    if dmarc and word == "fail":  # it knew whether alignment is strict
        if "temperror" in related:
            return FromDomain(domain, "temperror")
        return FromDomain(domain, word, False, _policy(dmarc, is_subdomain=named not in ("", domain)))
    if "pass" in related or (word == "pass" and named):
        return FromDomain(domain, word, True)
    is_open = "temperror" in related or any(one in (Result("pass"), Result("temperror")) for one in results)
    is_certain = spf and dkim and not is_open and word not in ("pass", "temperror") and (domain or dmarc)
    return FromDomain(domain, word, False if is_certain else None)


def _policy(dmarc: Clause, is_subdomain: bool) -> str:
    """Each server has its own way to note it. Gmail names the domain whose record it used."""
    noted = dict(_POLICY.findall(dmarc.text))
    if "arc=pass" in dmarc.text:  # the server knew that it was forwarded
        return "none"
    return noted["sp"] if is_subdomain and "sp" in noted else next(iter(noted.values()), "none")


def _read(text: str) -> dict[str, list[Clause]]:
    """By method. A header that shows signs of a sender's text in it gives nothing."""
    clauses: dict[str, list[Clause]] = {}
    for clause, end in _CLAUSE.findall(text):
        if end not in (";", ""):  # a quote or a bracket with no partner
            return {}
        if not (pairs := [pair for pair in _PAIR.findall(clause) if pair[0]]):
            continue
        method, word = pairs[0][0].partition("/")[0], _SYNONYMS.get(pairs[0][1], pairs[0][1])
        if method in SENTENCES:
            properties = dict(reversed(pairs[1:]))
            if "@" not in properties.get("header.i", "@") and "." not in properties["header.i"]:
                return {}
            word = word if word in SENTENCES[method] else "temperror"
            clauses.setdefault(method, []).append(Clause(word, properties, clause))
    return clauses if len(clauses.get("dmarc", ())) < 2 else {}


def _could_write_results(name: str, value: str) -> bool:
    """Servers copy the envelope's sender and a signature's decoded `i=` into their header, some unquoted."""
    if name == "return-path":
        return '"' in value and any(mark in value for mark in ";()")
    return bool(_ESCAPED_SYNTAX.search(value))
