"""The headers that state a verdict, and the results of SPF, DKIM and DMARC."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from spamd import __version__
from spamd.config import Settings
from spamd.evidence import Signal
from spamd.judging.verdict import HAM_ENDS_AT, Verdict
from spamd.mail.decoding import decode_words
from spamd.mail.headers import RESULTS, edit_headers
from spamd.mail.structured import COMMENT

LINE_CHARS = 78  # RFC 5322, 2.1.1
FIELD_CHARS = 8000  # of a header in encoded words

_PROPERTIES = {"spf": "smtp.mailfrom", "dkim": "header.d", "dmarc": "header.from"}
_WORDS = {"pass", "fail", "softfail", "neutral", "policy", "none", "temperror", "permerror"}  # RFC 8601, 2.7
_DOMAIN = re.compile(r"(?=.{,253}\Z)[\w-]{1,63}+(?>(?:\.[\w-]{1,63}+)*)", re.ASCII)
_NOT_IN_ID = re.compile(r"[^\w.-]", re.ASCII)
_CLAIMED_ID = re.compile(rf'(?>(?:[\s"]++|{COMMENT})*)(\(|[\w.\\-]*+)', re.ASCII | re.DOTALL)


class Stamp(NamedTuple):
    """The header edits for one copy of a message."""

    remove: tuple[str, ...]  # how the names of unwanted headers start, in lower case
    add: list[tuple[str, str]]  # a long value is folded with a bare LF
    guarded_id: str = ""  # results that came with the message may not claim it

    def apply(self, raw: bytes) -> bytes:
        return edit_headers(raw, self.remove, self.add, self.is_forged if self.guarded_id else None)

    def is_forged(self, results: bytes) -> bool:
        """Whether any reader could take this `Authentication-Results` for ours (RFC 8601, 5)."""
        text = results.decode(errors="replace").strip()
        found = _CLAIMED_ID.match(decode_words(text[:FIELD_CHARS]) if text.startswith("=?") else text)
        claimed = found[1].replace("\\", "").lower().rstrip(".") if found else ""
        return claimed in (self.guarded_id, "(")  # or a comment too tangled to see past

    def with_results(self, server_id: str, signals: Iterable[Signal], *, alongside: bool) -> "Stamp":
        """Adds the standard header. With no results, or beside another filter, the id may be another's."""
        clauses = [*filter(None, dict.fromkeys(map(_clause, signals)))] if server_id else []
        if not clauses:
            return self
        lines = [f"{RESULTS}: {server_id}"]
        for clause in clauses:
            if len(lines[-1]) + len(clause) + len("; ;") <= LINE_CHARS:
                lines[-1] += f"; {clause}"
            else:
                lines.append(f"\t{clause}")
        add = [*self.add, (RESULTS, ";\n".join(lines).removeprefix(f"{RESULTS}: "))]
        return Stamp(self.remove, add, "" if alongside else server_id.lower().rstrip("."))


def server_id(settings: Settings) -> str:
    return _NOT_IN_ID.sub("-", settings.authentication.server_id or settings.hostname)


def _clause(signal: Signal) -> str:
    if signal.name == "auth.temperror":  # a sender who makes the check late must not keep a forged header
        return "dmarc=temperror"
    method, _, word = signal.name.partition(".")
    if method not in _PROPERTIES or word not in _WORDS:
        return ""
    about = f" {_PROPERTIES[method]}={signal.domain}" if _DOMAIN.fullmatch(signal.domain) else ""
    return f"{method}={word}{about}"


def make_stamp(verdict: Verdict, *, flagged: bool, decision_id: str, alongside: bool) -> Stamp:
    summary = f"{verdict.category}; probability={verdict.probability:.4f}; reason={verdict.reason}"
    add = [("X-Spamd-Verdict", f"{summary}; id={decision_id}")]
    if flagged:
        add.append(("X-Spam-Flag", "YES"))
    if alongside:
        return Stamp(("x-spamd-verdict",), add)
    status = (
        f"{'Yes' if flagged else 'No'}, score={verdict.points:.1f} required={HAM_ENDS_AT:.1f} "
        f"tests={rule_name(verdict)} autolearn=no version={__version__}"
    )
    add += [("X-Spam-Status", status), ("X-Spam-Level", "*" * min(int(verdict.points), 50))]
    return Stamp(("x-spamd-verdict", "x-spam-"), add)


def rule_name(verdict: Verdict) -> str:
    """The reason, spelt as SpamAssassin spells its rules."""
    return verdict.reason.upper().replace("-", "_")
