"""A second look at long mail that reads as ham, in case it is a lure among padding.

Each step costs more than the one before, and most honest mail leaves at the first.
"""

from functools import cached_property

from spamd.evidence import Evidence
from spamd.mail.excerpt import TEXT_CHARS, Excerpt
from spamd.mail.text import visible
from spamd.model import passages
from spamd.model.bayes import CAUGHT, SUREST
from spamd.model.classifier import Classifier
from spamd.model.logistic import Reading
from spamd.model.personal import Corrections
from spamd.model.tokens import FAMILIES

LONG_CHARS = 1000
HONEST_SUBJECT = -0.5  # the mean log-odds of its words and pairs
HONEST_HEADERS = -1.75  # log-odds
LOG_ODDS_BY_SUSPICION = 0.25
DROWNED = -1.0  # log-odds: a spam that reads as less like ham than this is learned whole
REPORTED_SUSPICION = -11.0  # less is enough where a label says that the message is spam
HONEST_REST = -400.0  # the sum of its words' log-odds; a footer or a signature weighs far less

_SUBJECT = [family.name for family in FAMILIES].index("subject")


def is_possible(evidence: Evidence, reading: Reading) -> bool:
    """`reading` is of the whole message."""
    excerpt = evidence.excerpt
    is_long = excerpt.uncut or len(excerpt.text) + sum(map(len, excerpt.attached)) > LONG_CHARS
    return bool(is_long) and reading.opinions.item(0, _SUBJECT) > HONEST_SUBJECT


class SecondLook:
    def __init__(self, evidence: Evidence, classifier: Classifier) -> None:
        self._evidence, self._classifier = evidence, classifier

    def log_odds(self, corrections: Corrections) -> float | None:
        """For one mailbox. None unless it finds a lure, so other mail keeps its score."""
        headers = corrections.applied_to(self._headers_reading)
        if headers < HONEST_HEADERS or passages.suspicion(self.passage, headers) <= 0:
            return None
        suspicion = self.suspicion(corrections)
        return min(CAUGHT + LOG_ODDS_BY_SUSPICION * suspicion, SUREST) if suspicion > 0 else None

    def suspicion(self, corrections: Corrections) -> float:
        headers, lure = map(corrections.applied_to, (self._headers_reading, self.lure_reading))
        return passages.suspicion(self.passage, headers, lure, self._on_subject)

    @cached_property
    def lure(self) -> Evidence:
        """The message with its worst passage for a text."""
        return self._with_text(visible(self._text[self.passage.start : self.passage.end], TEXT_CHARS))

    @cached_property
    def _text(self) -> str:
        return self._evidence.excerpt.whole_text()

    @cached_property
    def passage(self) -> passages.Passage:
        return passages.worst_passage(self._classifier, self._text)

    @cached_property
    def _on_subject(self) -> float:
        return passages.on_subject(self._classifier, self._evidence.excerpt.subject, self.passage)

    @cached_property
    def _headers_reading(self) -> Reading:
        return self._classifier.read(self._with_text("").vector())

    @cached_property
    def lure_reading(self) -> Reading:
        return self._classifier.read(self.lure.vector())

    def _with_text(self, text: str) -> Evidence:
        """Without the links and markup, which may be the padding's."""
        whole = self._evidence.excerpt
        return self._evidence._replace(excerpt=Excerpt(whole.subject, text, whole.headers, whole.parts))


def lure_of(spam: Evidence, reading: Reading, classifier: Classifier) -> Reading | None:
    """What to learn from a padded spam, whose padding would teach that the site's own words are spam."""
    if reading.log_odds >= DROWNED or not is_possible(spam, reading):
        return None
    look = SecondLook(spam, classifier)
    is_padded = look.passage.rest_weight < HONEST_REST and look.suspicion(Corrections()) > REPORTED_SUSPICION
    return look.lure_reading if is_padded else None
