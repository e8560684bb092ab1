"""Searching the log of verdicts: "where is my invoice?"

The index is made later and off the mail's path, so the newest decisions are read one by one.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from spamd.admin.past import as_it_was
from spamd.admin.terms import Findable, Term, keys_of, only_mailbox, read_query
from spamd.evidence import AUTHENTICATED
from spamd.judging.factors import Factor, factor, ranked
from spamd.judging.verdict import Action, Reason
from spamd.mail.envelope import Envelope
from spamd.mail.text import printable
from spamd.model.bayes import to_log_odds
from spamd.quarantine.fates import Whereabouts, whereabouts
from spamd.records import Actor, Decision, Fate
from spamd.site import Site
from spamd.store import decision_words, decisions, labels
from spamd.store.labels import Said

NEWEST = 2**62

WIDENED = (
    "Nothing matches that exactly, so the search was widened: an alias or plus address stands for its "
    "mailbox, and words before an <address> are left out."
)
FATES = {
    "delivered": "Delivered",
    "junk": "Sent to Junk",
    "rejected": "Refused",
    "held": "Held",
    "released": "Released",
    "deleted": "Deleted",
    "expired": "Expired, and sent to Junk",
    "redirected": "Sent to another address",
    "unknown": "No longer held",  # it went before fates were recorded
}
_BY_ACTION = {
    Action.DELIVER: "delivered",
    Action.TAG: "junk",
    Action.REJECT: "rejected",
    Action.HOLD: "unknown",
}
_BY_SCORE = (Reason.MODEL, Reason.NEIGHBOURS, Reason.PASSAGE)
_ROWS_AT_ONCE = 1000


class Found(NamedTuple):
    position: int  # pass the last one as `before`, to go on
    decision: Decision
    where: Whereabouts | None  # if it was held
    report: Said | None  # the recipient's word on it
    is_widened: bool = False  # the query as it stands finds nothing

    @property
    def fate(self) -> str:
        """A key of FATES."""
        if not self.where:
            return _BY_ACTION[Action(self.decision.action)]
        return {Fate.RESTORED: "held", Fate.SPAM: "deleted"}.get(self.where.fate, self.where.fate.value)

    @property
    def since(self) -> float:
        return self.where.time if self.where else self.decision.created

    @property
    def actor(self) -> Actor | None:
        return self.where.actor if self.where else None

    @property
    def stored_id(self) -> int | None:
        """While it is held, or deleted and can still be brought back."""
        return self.where.held_id if self.where else None

    @property
    def held_id(self) -> int | None:
        return self.stored_id if self.fate == "held" else None

    @property
    def envelope(self) -> Envelope:
        envelope = as_it_was(self.decision).envelope
        return Envelope(
            printable(envelope.sender), client=printable(envelope.client), helo=printable(envelope.helo)
        )

    @property
    def is_authenticated(self) -> bool | None:
        """None for a decision from before signals were kept."""
        names = [signal.name for signal in as_it_was(self.decision).signals]
        return AUTHENTICATED in names if self.decision.arrival else None

    def facts(self) -> dict[str, Any]:
        """What the API and `--json` say beside the decision's own fields."""
        made, envelope = self.decision, self.envelope
        return {
            "id": made.scan_id,
            "recipient": made.recipient or made.mailbox,
            "authenticated": self.is_authenticated,
            "envelope_sender": envelope.sender,
            "client": envelope.client,
            "fate": self.fate,
            "fate_by": self.actor,
            "held_id": self.held_id,
        }


def search(site: Site, query: str, mailbox: str | None, limit: int, before: int = NEWEST) -> list[Found]:
    """The newest decisions that hold every term of the query. None stands for every mailbox.

    A query that finds nothing at all is widened: a mail server may resolve an alias before spamd sees it.
    """
    terms, wider = read_query(query), read_query(query, site.mailboxes)

    def find(terms: Sequence[Term], before: int, limit: int) -> list[Found]:
        if query.strip() and not terms:
            return []
        matching, found = islice(_matching(site, terms, mailbox, before), limit), []
        while rows := list(islice(matching, _ROWS_AT_ONCE)):
            found += _found(site, rows)
        return found

    found = find(terms, before, limit)
    if found or wider == terms or (before < NEWEST and find(terms, NEWEST, 1)):
        return found
    return [one._replace(is_widened=True) for one in find(wider, before, limit)]


def at(site: Site, position: int, mailbox: str | None) -> Found | None:
    """With a mailbox, only if it is that one's."""
    return next(iter(_found(site, [*decisions.get(site.database, mailbox, [position])])), None)


def factors_of(made: Decision) -> list[Factor]:
    """As they were then. The text is not kept, so all that it added is one factor: the rest of the score."""
    past, rest = as_it_was(made), []
    if made.reason in _BY_SCORE and past.thresholds and len(past.sentences) == 1:
        score = to_log_odds(min(max(made.probability, 1e-16), 1 - 1e-16))
        rest = [factor("content", score - sum(signal.weight for signal in past.signals))]
    return ranked(past.signals, rest)


def update_index(site: Site) -> None:
    decision_words.update(site.database, keys_of)


def _found(site: Site, rows: Sequence[tuple[int, Decision]]) -> list[Found]:
    made = [decision for _, decision in rows]
    more = zip(rows, whereabouts(site, made), labels.reports_on(site.database, made), strict=True)
    return [Found(*row, where, report) for row, where, report in more]


def _matching(
    site: Site, terms: Sequence[Term], mailbox: str | None, before: int
) -> Iterator[tuple[int, Decision]]:
    database = site.database
    if not terms:
        return decisions.newest(database, mailbox, range(before))
    indexed = min(decision_words.end(database), before)
    wanted = ([] if mailbox is None else [only_mailbox(mailbox)]) + [term.choices() for term in terms]
    older = (
        decisions.get(database, mailbox, ids) for ids in decision_words.likely(database, wanted, indexed)
    )
    rows = chain(decisions.newest(database, mailbox, range(indexed, before)), chain.from_iterable(older))
    return (row for row in rows if Findable(row[1]).matches(terms))
