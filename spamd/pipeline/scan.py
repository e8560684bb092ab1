"""One message as judged for its recipients."""

from collections.abc import Sequence
from typing import NamedTuple

from spamd.evidence import Evidence
from spamd.judging.stamp import Stamp, make_stamp
from spamd.judging.verdict import Action, Outcome, Reason
from spamd.mail.envelope import Recipient
from spamd.pipeline.actions import mildest, mildness


class Report(NamedTuple):
    """What became of a user's mail to a report address, which is never delivered there."""

    recipients: frozenset[Recipient]
    refusal: str = ""  # for the sender; empty if it was learned
    is_temporary: bool = False


class Scan(NamedTuple):
    """There is an outcome per recipient, in order, or a single one for the site if there were none."""

    id: str
    raw: bytes
    evidence: Evidence
    outcomes: Sequence[Outcome]
    alongside: bool = False
    server_id: str = ""  # for `Authentication-Results`
    is_trial: bool = False
    report: Report | None = None

    @property
    def rejected(self) -> bool:
        """Either every recipient's action is to reject, or nobody's."""
        return self.outcomes[0].action is Action.REJECT

    @property
    def held(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.action is Action.HOLD]

    @property
    def passed_on(self) -> list[Outcome]:
        passing = [outcome for outcome in self.outcomes if outcome.action in (Action.DELIVER, Action.TAG)]
        return (
            [one for one in passing if one.recipient not in self.report.recipients]
            if self.report
            else passing
        )

    @property
    def is_divided(self) -> bool:
        """Whether no single stamp is right for all who are passed on."""
        return len(self.outcomes) > 1 and not self.is_trial and len(set(map(mildness, self.passed_on))) > 1

    @property
    def mildest(self) -> Outcome:
        """The outcome for a single copy that goes to everyone."""
        return self.for_all(self.passed_on or self.outcomes)

    @staticmethod
    def for_all(outcomes: Sequence[Outcome]) -> Outcome:
        """The outcome for a copy that these share: the mildest, with no personal reason."""
        if len(outcomes) == 1:
            return outcomes[0]
        chosen = mildest(outcomes)
        return chosen._replace(verdict=chosen.verdict._replace(reason=Reason.SHARED, match=None))

    def stamp(self, outcome: Outcome) -> Stamp:
        if self.evidence.is_outgoing:
            return Stamp((), [])
        flagged = outcome.action is not Action.DELIVER
        stamp = make_stamp(outcome.verdict, flagged=flagged, decision_id=self.id, alongside=self.alongside)
        return stamp.with_results(self.server_id, self.evidence.signals, alongside=self.alongside)
