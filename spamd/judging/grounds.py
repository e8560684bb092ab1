"""What a verdict rested on: in words, and in the form that its decision keeps."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from spamd.judging.verdict import REASON_IN_WORDS, Match, Reason, Verdict
from spamd.mail.text import printable
from spamd.records import SITE


class Grounds(NamedTuple):
    """The defaults are for a decision from before these were kept."""

    sentences: Sequence[str] = ()  # none where the reason says it all
    thresholds: Sequence[float] = ()  # quarantine, spam
    weights: Mapping[str, float] = {}  # of the signals that had one, in log-odds

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        sentences = in_words(verdict) if verdict.match or verdict.remarks else ()
        weights = {name: round(weight, 2) for name, weight in verdict.weights.items() if weight}
        return cls(sentences, verdict.thresholds, weights)

    def pack(self) -> str:
        return json.dumps(self)

    @classmethod
    def unpack(cls, packed: str) -> Self:
        return cls(*json.loads(packed or "[]"))


def in_words(verdict: Verdict) -> list[str]:
    """What decided; then the points that rules added, and any allow entry that did not apply."""
    return [_decider(verdict.match) if verdict.match else reason_in_words(verdict.reason), *verdict.remarks]


def reason_in_words(reason: Reason) -> str:
    words = REASON_IN_WORDS[reason]
    return f"{words[0].upper()}{words[1:]}."


def whose(owner: str) -> str:
    return "the site's" if owner == SITE else "this user's"


def _decider(match: Match) -> str:
    if match.reason is Reason.RULE:
        return f'The administrator\'s rule "{match.pattern}" puts it in the {match.category} class.'
    if match.reason is Reason.PROGRAM:
        return f"{match.pattern} Only an administrator's rule lets programs in."
    who = "the administrator" if match.owner == SITE else "this user"
    marked = f"{who} marked as {'spam' if match.spam else 'not spam'} (label {match.label})"
    if match.pattern and match.label:
        conclusion = "The mailings of {} are stopped" if match.spam else "{} is trusted"
        return f"{conclusion.format(printable(match.pattern))}, because of mail that {marked}."
    if match.pattern:
        return f"{match.pattern} is on {whose(match.owner)} {'block' if match.spam else 'allow'} list."
    if match.label and not match.similarity:
        return f"It is a near-copy of mail that {marked}: it has the same file, picture or attached text."
    if match.label:
        return f"It is a near-copy, {match.similarity:.0%} alike, of mail that {marked}."
    return f"It {REASON_IN_WORDS[match.reason]}."
