"""The rule, factors, words and neighbours behind the verdict that a message would get now."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.evidence import Evidence
from spamd.judging.factors import Factor, Placed, factor, of_content, ranked
from spamd.judging.judge import judge
from spamd.judging.padding import SecondLook
from spamd.judging.score import Scorer
from spamd.judging.verdict import Reason, Verdict
from spamd.judging.weighed import weigh
from spamd.model import bayes, signals
from spamd.model.classifier import Classifier
from spamd.model.logistic import Reading
from spamd.model.tokens import Vector
from spamd.model.words import MAX_CHARS
from spamd.records import Selection
from spamd.site import Site
from spamd.store import labels

COMMON = 5  # learned messages; the weight of a word that fewer hold could tell what somebody's mail says


class Word(NamedTuple):
    offset: int  # in the explanation's text
    spelling: str
    weight: float  # what it adds to the score here, in log-odds
    spamminess: float = 0.5
    ham: float = 0  # messages that held it; settled mail counts for a fraction
    spam: float = 0


class Similar(NamedTuple):
    similarity: float
    spam: bool
    subject: str | None  # None where the label is another mailbox's


class Explanation(NamedTuple):
    verdict: Verdict
    factors: list[Factor]  # of the score, which a rule may have overridden; the weightiest first
    words_count: bool  # not until the model is ready
    text: str  # the subject and text, as they were read; or the passage or attachment that decided
    words: list[Word]  # all of them, in order
    neighbours: list[Similar]

    def telling_words(self, limit: int) -> list[Word]:
        """Each once, with the weight of all its occurrences."""
        once = {word.spelling.lower(): word for word in self.words if word.ham or word.spam}
        weights = defaultdict[str, float](float)
        for word in self.words:
            weights[word.spelling.lower()] += word.weight
        summed = (word._replace(weight=weights[key]) for key, word in once.items())
        return sorted(summed, key=lambda word: -abs(word.weight))[:limit]


def explain(
    site: Site, evidence: Evidence, mailbox: str, *, address: str = "", is_private: bool = False
) -> Explanation:
    """`is_private` is for a user: it has no counts, no rare word's weight and no label of anybody else."""
    model, classifier = site.model, site.model.classifier
    [verdict] = judge(evidence, [mailbox], model, site.settings, addresses=[address or mailbox])
    scorer = Scorer(evidence, evidence.vector(), model, site.settings.model)
    profile, weight = model.profiles.get(mailbox), math.fsum(verdict.weights.values())
    by_words, reason = scorer.by_words(profile, weight)
    others = []
    if is_textbook := site.settings.model.kind == "bayes":
        read = evidence
    elif reason is Reason.PASSAGE:
        read = SecondLook(evidence, classifier).lure
    else:
        read = _part_read(evidence, scorer.reading.vector)
        corrected = scorer.corrected(profile, weight)
        others = [
            factor("cover", scorer.reading.log_odds - classifier.read(read.vector()).log_odds),
            factor("reports", corrected - scorer.reading.log_odds),
            factor("neighbours", by_words - classifier.score(corrected, [])),
        ]
    bound = signals.joined(by_words, weight) - by_words - weight
    others.append(factor("forgeable" if bound > 0 else "limit", bound))

    reading = classifier.read(read.vector())
    shares = _textbook_shares(classifier, reading) if is_textbook else classifier.shares(reading)
    seen = classifier.word_counts(reading.vector.ids).sum(axis=1)
    content, placed = of_content(read, shares, seen >= (COMMON if is_private else -math.inf))
    factors = ranked(weigh(verdict.signals, verdict.weights), content + others if scorer.is_ready else ())
    similar = _similar(site, read, mailbox)
    if is_private:
        words = [Word(word.offset, word.spelling, word.weight) for word in placed]
        similar = [near for near in similar if near.subject is not None]
    else:
        words = _with_counts(classifier, placed)
    text = " ".join(read.texts()[:2])[: MAX_CHARS - 2]
    return Explanation(verdict, factors, scorer.is_ready, text, words, similar)


def _part_read(evidence: Evidence, vector: Vector) -> Evidence:
    """The whole, or the cover or attachment that the score was taken from."""
    parts = (evidence, *evidence.apart())
    return next(part for part in parts if np.array_equal(part.vector().ids, vector.ids))


def _textbook_shares(classifier: Classifier, reading: Reading) -> NDArray[np.floating]:
    log_odds, shares = classifier.word_log_odds(reading.vector.words), np.zeros(len(reading.vector.ids))
    telling = np.abs(log_odds).argsort()[-bayes.TELLING_WORDS :]
    shares[telling] = log_odds[telling]
    return shares


def _with_counts(classifier: Classifier, placed: list[Placed]) -> list[Word]:
    ids = np.array([word.id for word in placed], np.uint32)
    spamminess = bayes.spamminess(classifier.word_log_odds(ids)).tolist()
    return [
        Word(word.offset, word.spelling, word.weight, value, *counts)
        for word, value, counts in zip(placed, spamminess, classifier.word_counts(ids).tolist(), strict=True)
    ]


def _similar(site: Site, evidence: Evidence, mailbox: str) -> list[Similar]:
    nearest = site.model.classifier.nearest(evidence.vector(), site.settings.model.neighbours or 5)
    own = Selection(mailbox, ids=[near.label for near in nearest])
    subjects = {label.id: label.subject for label in labels.newest(site.database, own, len(nearest))}
    return [
        Similar(near.similarity, near.spam, subjects.get(near.label)) for near in nearest if near.similarity
    ]
