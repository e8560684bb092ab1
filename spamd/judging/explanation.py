"""The words, neighbours and rule behind a verdict."""

from typing import NamedTuple

import numpy as np

from spamd.judging.judge import Case, Ruling
from spamd.judging.verdict import Reason, Verdict
from spamd.mail.message import read_message
from spamd.mail.text import printable
from spamd.model import bayes
from spamd.model.tokens import locate_words
from spamd.site import Site
from spamd.store import labels
from spamd.store.records import SITE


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
    text: str  # the subject and text, as they were read
    words: list[Word]  # all of them, in order
    neighbours: list[Similar]

    def telling_words(self, limit: int) -> list[Word]:
        once = {word.spelling.lower(): word for word in self.words if word.ham or word.spam}
        return sorted(once.values(), key=lambda word: -abs(word.spamminess - 0.5))[:limit]


def explain(site: Site, raw: bytes, mailbox: str) -> Explanation:
    case = site.case(read_message(raw))
    profile, verdict = case.model.profiles.get(mailbox), case.judge(mailbox)
    text = f"{case.message.excerpt.subject} {case.message.excerpt.text}"
    rule = _RULES.get(verdict.reason) or _describe(case.ruling(mailbox, profile))
    return Explanation(
        verdict, rule, case.thresholds(profile), text, _words(case, text), _similar(site, case, mailbox)
    )


_RULES = {
    Reason.GTUBE: "It holds the GTUBE test string.",
    Reason.NOT_READY: "The model has not learned enough yet, so it calls everything ham.",
    Reason.MODEL: "No list or report applies, so the model's score decided.",
    Reason.NEIGHBOURS: "No list or report applies. The model was unsure, and asked the neighbours too.",
}


def _describe(ruling: Ruling | None) -> str:
    assert ruling
    whose = "the site's" if ruling.owner == SITE else "this user's"
    if ruling.copy is None:
        return f"{ruling.pattern} is on {whose} {'block' if ruling.spam else 'allow'} list."
    label = f"{whose} {'spam' if ruling.copy.report.spam else 'ham'} label {ruling.copy.report.id}"
    if ruling.reason is Reason.GENUINE:
        return (
            f"It is like {label}, but comes from the authenticated sender that the reported message imitated."
        )
    return f"It is a near-copy (cosine {ruling.copy.similarity:.2f}) of {label}."


def _words(case: Case, text: str) -> list[Word]:
    located, classifier = locate_words(text), case.model.classifier
    ids = np.array([word_id for *_, word_id in located], np.uint32)
    spamminess = bayes.spamminess(classifier.word_log_odds(ids)).tolist()
    return [
        Word(offset, printable(spelling), value, *counts)
        for (offset, spelling, _), value, counts in zip(
            located, spamminess, classifier.word_counts(ids).tolist(), strict=True
        )
    ]


def _similar(site: Site, case: Case, mailbox: str) -> list[Similar]:
    nearest = case.model.classifier.nearest(case.vector, site.settings.model.neighbours or 5)
    own = labels.Selection(mailbox, ids=[near.label for near in nearest])
    subjects = {label.id: label.subject for label in labels.newest(site.database, own, len(nearest))}
    return [
        Similar(near.similarity, near.spam, subjects.get(near.label)) for near in nearest if near.similarity
    ]
