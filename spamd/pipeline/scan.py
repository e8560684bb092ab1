"""One message as judged for its recipients."""

from collections.abc import Sequence
from typing import NamedTuple

from spamd.evidence import Evidence
from spamd.judging.stamp import Stamp, make_stamp
from spamd.judging.verdict import Action, Outcome, Reason


class Scan(NamedTuple):
    """There is an outcome per recipient, in order, or a single one for the site if there were none."""

    id: str
    raw: bytes
    evidence: Evidence
    outcomes: Sequence[Outcome]
    alongside: bool = False
    server_id: str = ""  # for `Authentication-Results`

    @property
    def rejected(self) -> bool:
        """Either every recipient's action is to reject, or nobody's."""
        return self.outcomes[0].action is Action.REJECT

    @property
    def held(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.action is Action.HOLD]

    @property
    def passed_on(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.action in (Action.DELIVER, Action.TAG)]

    @property
    def mildest(self) -> Outcome:
        """The outcome for a single copy that goes to everyone: the mildest, with no personal reason."""
        if len(self.outcomes) == 1:
            return self.outcomes[0]
        mildest = min(
            self.passed_on or self.outcomes,
            key=lambda outcome: (outcome.action is not Action.DELIVER, outcome.verdict.points),
        )
        return mildest._replace(verdict=mildest.verdict._replace(reason=Reason.SHARED, match=None))

    def stamp(self, outcome: Outcome) -> Stamp:
        if self.evidence.is_outgoing:
            return Stamp((), [])
        flagged = outcome.action is not Action.DELIVER
        stamp = make_stamp(outcome.verdict, flagged=flagged, decision_id=self.id, alongside=self.alongside)
        return stamp.with_results(self.server_id, self.evidence.signals, alongside=self.alongside)
