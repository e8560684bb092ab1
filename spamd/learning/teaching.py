"""What one label does to a model.

The administrator's labels teach the site. A user's always shape that user's own filter, and teach
the site too, as far as one user cannot spoil it for the others. Settled mail teaches it weakly.
"""

from collections.abc import Mapping, Sequence

from spamd import DAY
from spamd.cache.model_files import WRITING, Model
from spamd.cache.profiles import Draft, name_hash
from spamd.config import ModelChoice
from spamd.evidence import AUTHENTICATED, Evidence
from spamd.judging import senders
from spamd.judging.reputation import Reputation
from spamd.learning.remembering import CONFIDENT, remember
from spamd.model import logistic, signals
from spamd.model.bayes import to_probability
from spamd.model.examples import Ring
from spamd.model.logistic import Reading
from spamd.model.neighbours import NEAR_COPY_COSINE
from spamd.model.tokens import Vector
from spamd.records import SITE, Label, Source

SETTLED_WEIGHT = 0.25
AGREEING_USERS = 3  # are believed against the site
CERTAIN = 4.5  # log-odds
DAILY_INFLUENCE = 10.0  # in corrected mistakes
MOST_DOUBT, DOUBT_LABELS = 0.4, 8  # the share of a user's last spam labels that the site may dispute
LEAST_INFLUENCE = 0.01  # what a label costs that the site already agreed with
OWN_WEIGHT = 1.0
SETTLED_OWN = 1.0
_DEFAULTS = ModelChoice()  # not the configured readiness: a rebuild depends on the rows alone


def teach(model: Model, labels: Sequence[Label], prepared: Mapping[bytes, Vector]) -> None:
    """`prepared` has, by their content, the labels that a caller has tokenized already."""
    readable = [(label, *found) for label in labels if (found := _read(label, prepared))]
    state, model.state = model.state, WRITING
    with model.profiles.editing():
        for label, vector, evidence in readable:
            if label.source == Source.SETTLED:
                _teach_settled(model, label, vector)
            else:
                _teach_said(model, label, vector, evidence)
    model.progress = model.progress._replace(last_label=labels[-1].id)
    model.state = state


def _read(label: Label, prepared: Mapping[bytes, Vector]) -> tuple[Vector, Evidence] | None:
    if evidence := label.evidence():
        return prepared.get(label.content) or evidence.vector(), evidence
    return (Vector.unpack(label.content), Evidence()) if label.source == Source.SETTLED else None


def _teach_settled(model: Model, label: Label, vector: Vector) -> None:
    reading = model.classifier.read(vector)
    model.profiles.said.add(label, (), forged=False)
    if not any(model.missing(_DEFAULTS)):
        _correct(model.profiles.draft(label.mailbox), reading, False, SETTLED_OWN)
    model.classifier.learn(reading, spam=False, label=label.id, weight=SETTLED_WEIGHT)


def _teach_said(model: Model, label: Label, vector: Vector, evidence: Evidence) -> None:
    classifier, reputation = model.classifier, Reputation(evidence, model.profiles)
    is_ready = not any(model.missing(_DEFAULTS))
    # At once, and nearly as if they had never been given. A later rebuild does the rest.
    for old, was_settled in model.profiles.said.replaced_by(label):
        model.profiles.drop(old)
        if not was_settled:
            reputation.unlearn(old.mailbox, spam=bool(old.spam))
        classifier.unlearn(old.label)

    whole, is_report = classifier.read(vector), label.source != Source.TRAIN
    names = [signal.name for signal in (*evidence.signals, *reputation.signals(label.mailbox))]
    total = classifier.signals.total(names)
    score = signals.joined(whole.log_odds, total) if is_ready else signals.alone(total)
    is_notice = is_report and senders.is_notice(evidence, total)
    reading = remember(model, label, evidence, whole, is_ready=is_ready, is_notice=is_notice)
    reputation.learn(label.mailbox, spam=label.spam)

    # A report on a real sender's mail is about that sender. As words, it would reach imitators and receipts.
    is_real = is_notice or (AUTHENTICATED in names and (not label.spam or total <= senders.VOUCHED))
    is_news = logistic.against(whole.log_odds, label.spam) > -CONFIDENT
    teaches_words = not (is_report and is_ready and is_real and is_news)
    user = model.profiles.draft(label.mailbox)
    if label.mailbox != SITE and is_ready and teaches_words:
        _correct(user, reading, label.spam, OWN_WEIGHT)
    if is_report and _is_nothing_new(model, label, reading, is_ready):
        return
    if label.mailbox != SITE and is_report and not _spend_influence(user, label, score if is_ready else None):
        return
    weight = (
        1.0
        if label.mailbox == SITE or not is_ready
        else _users_weight(model, label, evidence, reading, whole)
    )
    if weight:
        classifier.signals.learn(names, score, spam=label.spam)
    if weight and teaches_words:
        classifier.learn(reading, spam=label.spam, label=label.id, weight=weight)


def _correct(user: Draft, reading: Reading, spam: bool, weight: float) -> None:
    """Against a site that is certain, a report is about that one message, and its near-copies see to it."""
    if logistic.against(reading.log_odds, spam) < CERTAIN:
        error = logistic.error(user.corrections.applied_to(reading), spam)
        if error:
            user.corrections = user.corrections.after(reading, error * weight)


def _is_nothing_new(model: Model, label: Label, reading: Reading, is_ready: bool) -> bool:
    """The copies of one campaign would otherwise make its everyday words the surest signs of spam."""
    if is_ready and logistic.against(reading.log_odds, label.spam) > -CERTAIN:
        return False
    return len(model.classifier.examples.resembling(Ring(label.spam), reading.vector, NEAR_COPY_COSINE)) > 0


def _spend_influence(user: Draft, label: Label, log_odds: float | None) -> bool:
    """False once the user has corrected the site enough for one day."""
    if (day := int(label.created // DAY)) != user.day:
        user.day, user.influence = day, 0.0
    if user.influence >= DAILY_INFLUENCE:
        return False
    surprise = 0.0 if log_odds is None else abs(label.spam - to_probability(log_odds))
    user.influence += max(surprise, LEAST_INFLUENCE)
    return True


def _users_weight(model: Model, label: Label, evidence: Evidence, reading: Reading, whole: Reading) -> float:
    """How much a user's label teaches the site. Some wait for others who agree."""
    against = max(logistic.against(one.log_odds, label.spam) for one in (reading, whole))
    user, is_disputed = model.profiles.draft(label.mailbox), against >= CONFIDENT
    if label.spam and against > -CONFIDENT:
        user.doubt += (is_disputed - user.doubt) / DOUBT_LABELS
        if user.doubt > MOST_DOUBT:
            return 0.0
    is_report = label.source != Source.TRAIN
    # Whether a mailing is wanted is a matter of taste.
    if not (
        is_disputed or (label.spam and (is_report or against > -CONFIDENT) and senders.mailings_of(evidence))
    ):
        return 1.0
    examples, owner = model.classifier.examples, name_hash(label.mailbox)
    alike = examples.resembling(Ring.DISPUTED, reading.vector, NEAR_COPY_COSINE)
    if len({owner, *alike["owner"][alike["spam"] == label.spam].tolist()}) >= AGREEING_USERS:
        return 1.0
    examples.add(Ring.DISPUTED, reading.vector, spam=label.spam, label=label.id, owner=owner, weight=0)
    return 0.0
