"""One message as judged for its recipients, and the headers that say so."""

from typing import NamedTuple

from spamd import __version__
from spamd.judging.verdict import HAM_ENDS_AT, Action, Reason, Verdict
from spamd.mail.envelope import Envelope, Recipient
from spamd.mail.headers import edit_headers


class Outcome(NamedTuple):
    recipient: Recipient
    mailbox: str
    verdict: Verdict
    action: Action


class Stamp(NamedTuple):
    """The header edits for one copy of a message."""

    remove: tuple[str, ...]  # how the names of unwanted headers start, in lower case
    add: list[tuple[str, str]]

    def apply(self, raw: bytes) -> bytes:
        return edit_headers(raw, self.remove, self.add)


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


class Scan(NamedTuple):
    """There is an outcome per recipient, in order, or a single one for the site if there were none."""

    id: str
    raw: bytes
    envelope: Envelope
    outcomes: tuple[Outcome, ...]
    alongside: bool = False
    sender: str = ""
    subject: str = ""
    message_id: str = ""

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
    def shared(self) -> Outcome:
        """The outcome for a single copy that goes to everyone: the mildest, with no personal reason."""
        if len(self.outcomes) == 1:
            return self.outcomes[0]
        mildest = min(
            self.passed_on or self.outcomes,
            key=lambda outcome: (outcome.action is not Action.DELIVER, outcome.verdict.points),
        )
        return mildest._replace(verdict=mildest.verdict._replace(reason=Reason.SHARED))

    def stamp(self, outcome: Outcome) -> Stamp:
        flagged = outcome.action is not Action.DELIVER
        return make_stamp(outcome.verdict, flagged=flagged, decision_id=self.id, alongside=self.alongside)
