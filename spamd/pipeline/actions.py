"""What to do for each recipient, given the verdicts and what the listener is able to do."""

from collections.abc import Sequence
from itertools import groupby

from spamd.judging.verdict import Action, Category, Outcome, Reason
from spamd.records import SITE
from spamd.site import Site

_CATEGORIES = list(Category)


def action_for(category: Category, mailbox: str, site: Site) -> Action:
    if category is Category.HAM:
        return Action.DELIVER
    settings = site.settings
    if chosen := (settings.actions.spam if category is Category.SPAM else settings.actions.quarantine):
        return Action(chosen)
    # Holding is the default only where a digest will tell one person, who alone gets its link.
    return Action.HOLD if settings.digest.sender and site.mailboxes.owner(mailbox) else Action.TAG


def within_reach(outcomes: Sequence[Outcome], *, can_hold: bool, can_reject: bool) -> Sequence[Outcome]:
    """Tags where rejecting or holding cannot be done. One reply rejects for all, so all must want it."""
    actions = {outcome.action for outcome in outcomes}
    if Action.REJECT in actions and not (can_reject and len(actions) == 1):
        outcomes = tag_instead(Action.REJECT, outcomes)
    if Action.HOLD in actions and not (can_hold and all(one.mailbox != SITE for one in outcomes)):
        outcomes = tag_instead(Action.HOLD, outcomes)
    return outcomes


def mildness(outcome: Outcome) -> tuple[bool, int]:
    """The mildest sorts first. Outcomes that are equal in this can share a stamp."""
    return outcome.action is not Action.DELIVER, _CATEGORIES.index(outcome.verdict.category)


def by_kind(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    """A group for each kind of stamp, the mildest first."""
    return [list(group) for _, group in groupby(sorted(outcomes, key=mildness), mildness)]


def mildest(outcomes: Sequence[Outcome]) -> Outcome:
    """Of those who share a copy. A rule for one, as for postmaster, lets nothing in for the others."""
    ordinary = [one for one in outcomes if one.verdict.reason is not Reason.RULE or mildness(one)[0]]
    return min(ordinary or outcomes, key=lambda outcome: (mildness(outcome), outcome.verdict.points))


def on_one_copy(outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """What really happens to recipients who share a copy: each keeps a verdict, and all get one action."""
    if len(outcomes) < 2:
        return outcomes
    action = mildest(outcomes).action
    return [outcome._replace(action=action) for outcome in outcomes]


def tag_instead(action: Action, outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [one._replace(action=Action.TAG) if one.action is action else one for one in outcomes]
