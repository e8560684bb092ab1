"""The model's opinion of one message. What all its recipients share is worked out once."""

from collections.abc import Iterable
from operator import attrgetter

from spamd.cache.model_files import Model
from spamd.cache.profiles import Profile
from spamd.config import ModelChoice
from spamd.evidence import Evidence, Signal
from spamd.judging import padding
from spamd.judging.senders import is_notice
from spamd.judging.verdict import Reason
from spamd.model import signals
from spamd.model.bayes import CAUGHT, to_probability
from spamd.model.classifier import UNSURE_FROM, Neighbour, is_unsure
from spamd.model.tokens import Vector

COVER_CREDIT = 6.0  # log-odds
_LOG_ODDS = attrgetter("log_odds")


class Scorer:
    def __init__(self, evidence: Evidence, vector: Vector, model: Model, choice: ModelChoice) -> None:
        self.reading = cover = model.classifier.read(vector)
        if parts := evidence.apart():
            # The worst of the cover, each attachment and the whole counts. An honest cover speaks for the
            # others up to a point, since a colleague's document is often merely unfamiliar.
            cover, *attached = (model.classifier.read(part.vector()) for part in parts)
            worst = max(self.reading, *attached, key=_LOG_ODDS)
            credit = min(max(-cover.log_odds, 0), COVER_CREDIT)
            self.reading = max(cover, worst._replace(log_odds=worst.log_odds - credit), key=_LOG_ODDS)
        self._vector, self._classifier, self._choice = vector, model.classifier, choice
        self._evidence = evidence
        self.is_ready = not any(model.missing(choice))
        self.has_honest_cover = self.is_ready and cover.log_odds <= UNSURE_FROM
        self._nearest: list[Neighbour] = []
        may_look = self.is_ready and choice.kind != "bayes" and padding.is_possible(evidence, self.reading)
        self._second_look = padding.SecondLook(evidence, model.classifier) if may_look else None

    def weights(self, found: Iterable[Signal]) -> dict[str, float]:
        weight_of = self._classifier.signals.of
        return {} if self._choice.kind == "bayes" else {one.name: weight_of(one.name) for one in found}

    def score(self, profile: Profile, weight: float, quarantine: float) -> tuple[float, Reason]:
        """The probability of spam, for a mailbox with signals of this weight and with this threshold."""
        words, reason = self.by_words(profile, weight)
        probability = to_probability(signals.joined(words, weight))
        if not self.is_ready:
            alone = to_probability(signals.alone(weight))
            is_caught = weight > 0 and alone >= quarantine
            return (max(alone, probability), Reason.SIGNALS) if is_caught else (probability, Reason.NOT_READY)
        is_turned = (probability >= quarantine) != (to_probability(words) >= quarantine)
        return probability, Reason.SIGNALS if is_turned else reason

    def corrected(self, profile: Profile, weight: float) -> float:
        """The reading's log-odds for one mailbox. A shop's reported offers must not cost its receipts."""
        log_odds, sites = profile.corrections.applied_to(self.reading), self.reading.log_odds
        return sites if log_odds > sites and is_notice(self._evidence, weight) else log_odds

    def by_words(self, profile: Profile, weight: float) -> tuple[float, Reason]:
        choice, classifier, nearest = self._choice, self._classifier, []
        if choice.kind == "bayes":
            log_odds = classifier.textbook_log_odds(self._vector)
        else:
            log_odds = self.corrected(profile, weight)
            if choice.neighbours and is_unsure(log_odds):
                nearest = self._nearest = self._nearest or classifier.nearest(
                    self.reading.vector, choice.neighbours
                )
        log_odds, reason = classifier.score(log_odds, nearest), Reason.NEIGHBOURS if nearest else Reason.MODEL
        look = self._second_look
        if look and log_odds < CAUGHT and (by_passage := look.log_odds(profile.corrections)):
            log_odds, reason = by_passage, Reason.PASSAGE
        return log_odds, reason
