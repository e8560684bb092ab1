"""How far a user's label may teach the site. One or two users must not be able to spoil it for the others."""

from spamd import DAY
from spamd.cache.hashes import name_hash
from spamd.cache.profiles import Draft, Profiles
from spamd.mail.domains import party
from spamd.model.bayes import to_probability
from spamd.model.examples import Examples, Ring
from spamd.model.neighbours import NEAR_COPY_COSINE
from spamd.model.tokens import Vector
from spamd.records import SITE, Label

AGREEING_USERS = 3  # are believed against the site
DAILY_INFLUENCE = 10.0  # in corrected mistakes
LEAST_INFLUENCE = 0.01  # what a label costs that the site already agreed with
MOST_DISPUTED, RECENT_LABELS = 0.4, 8  # the share of a user's recent spam labels that the site may dispute
ACCOUNT_LABELS = 20  # of its training, from which an account has had its say
_HALF = 2**28  # a waiting label's owner holds a hash of its user, and one of its sender


def spend(user: Draft, label: Label, log_odds: float | None) -> bool:
    """False once the user has corrected the site enough for one day. An unready site gives no log-odds."""
    if (day := int(label.created // DAY)) != user.day:
        user.day, user.influence = day, 0.0
    if user.influence >= DAILY_INFLUENCE:
        return False
    surprise = 0.0 if log_odds is None else abs(label.spam - to_probability(log_odds))
    user.influence += max(surprise, LEAST_INFLUENCE)
    return True


def count_trained(profiles: Profiles, user: Draft) -> None:
    """Notes a trained label that teaches the site. The site's own count is one of accounts."""
    user.trained += 1
    if user.trained == ACCOUNT_LABELS:
        profiles.draft(SITE).trained += 1


def have_others_had_a_say(profiles: Profiles) -> bool:
    """Whether so many accounts were trained that the ham shows what others want."""
    return profiles.draft(SITE).trained >= AGREEING_USERS


def stays_credible(user: Draft, *, is_disputed: bool) -> bool:
    """Notes a spam label. Whoever junks much that the site is sure of is also wrong where it is unsure."""
    user.doubt += (is_disputed - user.doubt) / RECENT_LABELS
    return user.doubt <= MOST_DISPUTED


def is_seconded(examples: Examples, label: Label, vector: Vector, *, senders: int = 1) -> bool:
    """Whether enough users have said the same of near-copies, from so many senders. If not, it waits."""
    owner = name_hash(label.mailbox) % _HALF * _HALF + name_hash(party(label.sender)) % _HALF
    alike = examples.resembling(Ring.DISPUTED, vector, NEAR_COPY_COSINE)
    agreeing = [divmod(one, _HALF) for one in (owner, *alike["owner"][alike["spam"] == label.spam].tolist())]
    users, parties = map(set, zip(*agreeing, strict=True))
    if len(users) >= AGREEING_USERS and len(parties) >= senders:
        return True
    examples.add(Ring.DISPUTED, vector, spam=label.spam, label=label.id, owner=owner, weight=0)
    return False
