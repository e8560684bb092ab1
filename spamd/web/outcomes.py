"""The notice after a click on held mail. It is read from what was recorded, so it tells what happened."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated

from fastapi import Depends, Query

from spamd.learning.outlook import Outlook, in_words
from spamd.quarantine import deeds, hold
from spamd.records import Fate, Held, Step
from spamd.site import Site
from spamd.templating import plural
from spamd.web.dependencies import TheSite, TheVisitor
from spamd.web.pages import Show, with_notices

MAX_FAILURES = 100  # whose ids go into an address
MAX_NAMED = 10  # recipients

_NOTICES = {
    "none": "Nothing was selected.",
    "gone": "That campaign is no longer held.",
    "deed": "That had been settled already, so nothing was changed.",
    "undo": "Nothing was left to undo.",
    "unlearned": "The filter has taken back what it learned from that release. The mail stays delivered.",
}
_REMOVED = "{} had expired and cannot be brought back. The filter has taken back what it learned."
_DONE = {
    Fate.RELEASED: "Released {}.",
    Fate.SPAM: "Moved {} to Hidden, as spam.",
    Fate.DELETED: "Moved {} to Hidden.",
    Fate.RESTORED: "Brought back {}.",
}


def _with_outcome(
    site: TheSite,
    visitor: TheVisitor,
    show: Annotated[Show, with_notices(_NOTICES)],
    failed: Annotated[list[int], Query(default_factory=list, max_length=MAX_FAILURES)],
    deed: Annotated[str, Query(pattern=r"^\w*$")] = "",
    similar: Outlook = None,
    failures: Annotated[int, Query(ge=0, le=10**9)] = 0,
    removed: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Show:
    if not deed:
        return show
    stuck = [claim for claim in hold.find(site, failed, visitor.mailbox) if not claim.hidden]
    warning = _failure(stuck, max(failures - len(failed), 0))
    if removed:
        warning = _REMOVED.format(plural(removed, "message"))
    if not (steps := deeds.steps_of(site, deed, visitor.mailbox)):
        return partial(show, notice="", warning=warning) if warning else show
    notice, can_undo = _success(site, steps, similar)
    return partial(show, notice=notice, warning=warning, undo=deed if can_undo else "")


Page = Annotated[Show, Depends(_with_outcome)]


def _success(site: Site, steps: Sequence[Step], similar: Outlook) -> tuple[str, bool]:
    """Also gives whether anything can be undone."""
    fate, learned = Fate(steps[0].fate), deeds.labels_of(site, steps)
    sentences = [_DONE[fate].format(plural(len(steps), "message"))]
    if similar and (learned or similar != "follows"):  # the labels may have been taken back since
        sentences.append(in_words(similar, fate is Fate.SPAM, of_several=len(steps) > 1))
    if fate is Fate.RELEASED and learned:
        sentences.append("Undo takes back what the filter learned, but not the delivery.")
    return " ".join(sentences), fate is not Fate.RELEASED or bool(learned)


def _failure(stuck: Sequence[Held], others: int) -> str:
    """`others` failed too, and are not known by their ids."""
    refused = [claim for claim in stuck if claim.claimed_until <= time.time()]
    sentences = []
    if refused:
        number = len(refused) + others
        names = [*dict.fromkeys(hold.address_of(claim) for claim in refused)]
        whom = ", ".join(names[:MAX_NAMED]) + (" and others" if others or names[MAX_NAMED:] else "")
        rest = "it stays held" if number == 1 else "they stay held"
        sentences.append(f"The mail server did not take {plural(number, 'message')} for {whom}, so {rest}.")
    if busy := len(stuck) - len(refused):
        sentences.append(f"The delivery of {plural(busy, 'message')} is under way already.")
    return " ".join(sentences)
