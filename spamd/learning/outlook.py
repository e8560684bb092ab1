"""What a report will really change. A list or a rule outranks it, so the judge is asked."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from spamd.evidence import Evidence
from spamd.judging.judge import judge
from spamd.judging.verdict import REASON_IN_WORDS, Category, Reason
from spamd.site import Site

# That similar mail will follow, or else why not. None if it is not sure.
Outlook = Reason | Literal["follows"] | None

OUTRANKING = (Reason.RULE, Reason.PROGRAM, Reason.BLOCK_LIST, Reason.ALLOW_LIST)  # what no report overrides

_LISTS = {
    Reason.BLOCK_LIST: "the sender is blocked, and that block still stands",
    Reason.ALLOW_LIST: "the sender is allowed, and that entry still stands",
}


class Reported(NamedTuple):
    evidence: Evidence
    mailbox: str
    spam: bool
    address: str = ""  # that it was sent to


def outlook(site: Site, reported: Iterable[Reported]) -> Outlook:
    """For labels that the model has just been given."""
    are_sure = []
    for evidence, mailbox, spam, address in reported:
        # Under another identity it is no longer the labelled message, but its closest possible copy.
        copy = evidence._replace(identity="")
        [verdict] = judge(copy, [mailbox], site.model, site.settings, addresses=[address or mailbox])
        if (verdict.category is not Category.HAM) != spam:
            return verdict.reason
        are_sure.append(verdict.match is not None)  # a score may be only just past the threshold
    return "follows" if are_sure and all(are_sure) else None


def in_words(found: Outlook, spam: bool, *, of_several: bool = False) -> str:
    wanted, unwanted = ("caught", "let through") if spam else ("let through", "caught")
    if not isinstance(found, Reason):
        return f"Similar mail will be {wanted}." if found else ""
    why = _LISTS.get(found) or REASON_IN_WORDS.get(found, found)
    return f"{'Some similar' if of_several else 'Similar'} mail will still be {unwanted}: {why}."
