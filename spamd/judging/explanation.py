"""The words, neighbours and rule behind a verdict."""

from typing import NamedTuple

import numpy as np

from spamd.evidence import Evidence
from spamd.judging.grounds import in_words
from spamd.judging.judge import judge, thresholds_of
from spamd.judging.padding import SecondLook
from spamd.judging.verdict import Reason, Verdict
from spamd.judging.weighed import Weighed, weighed
from spamd.mail.text import printable
from spamd.model import bayes
from spamd.model.classifier import Classifier
from spamd.model.tokens import locate_words
from spamd.model.words import MAX_CHARS
from spamd.records import SITE, Selection
from spamd.site import Site
from spamd.store import labels


class Word(NamedTuple):
    offset: int  # in the explanation's text
    spelling: str
    spamminess: float
    ham: float  # messages that held it; settled mail counts for a fraction
    spam: float


class Similar(NamedTuple):
    similarity: float
    spam: bool
    subject: str | None  # None where the label is another mailbox's


class Explanation(NamedTuple):
    verdict: Verdict
    rule: str
    thresholds: tuple[float, float]
    text: str  # the subject and text, as they were read; of padded spam, the passage that decided
    words: list[Word]  # all of them, in order
    neighbours: list[Similar]
    signals: list[Weighed]  # the weightiest first

    def telling_words(self, limit: int) -> list[Word]:
        once = {word.spelling.lower(): word for word in self.words if word.ham or word.spam}
        return sorted(once.values(), key=lambda word: -abs(word.spamminess - 0.5))[:limit]


def explain(site: Site, evidence: Evidence, mailbox: str) -> Explanation:
    model = site.model
    [verdict] = judge(evidence, [mailbox], model, site.settings)
    if verdict.reason is Reason.PASSAGE:
        evidence = SecondLook(evidence, model.classifier).lure
    excerpt = evidence.excerpt
    text = " ".join([excerpt.subject, excerpt.text, *excerpt.attached])[: MAX_CHARS - 2]
    chosen = (model.profiles.get(owner).preferences for owner in (mailbox, SITE))
    thresholds = thresholds_of(site.settings, *chosen)
    words, similar = _words(model.classifier, text), _similar(site, evidence, mailbox)
    return Explanation(
        verdict, " ".join(in_words(verdict)), thresholds, text, words, similar, weighed(verdict, site)
    )


def _words(classifier: Classifier, text: str) -> list[Word]:
    located = locate_words(text)
    ids = np.array([word_id for *_, word_id in located], np.uint32)
    spamminess = bayes.spamminess(classifier.word_log_odds(ids)).tolist()
    return [
        Word(offset, printable(spelling), value, *counts)
        for (offset, spelling, _), value, counts in zip(
            located, spamminess, classifier.word_counts(ids).tolist(), strict=True
        )
    ]


def _similar(site: Site, evidence: Evidence, mailbox: str) -> list[Similar]:
    nearest = site.model.classifier.nearest(evidence.vector(), site.settings.model.neighbours or 5)
    own = Selection(mailbox, ids=[near.label for near in nearest])
    subjects = {label.id: label.subject for label in labels.newest(site.database, own, len(nearest))}
    return [
        Similar(near.similarity, near.spam, subjects.get(near.label)) for near in nearest if near.similarity
    ]
