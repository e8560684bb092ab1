"""What one label does to a model.

The administrator's labels teach the site. A user's always shape that user's own filter, and teach
the site too, as far as one user cannot spoil it for the others. Settled mail teaches it weakly.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spamd.cache.model_files import WRITING, Model
from spamd.config import ModelChoice
from spamd.evidence import AUTHENTICATED, Evidence
from spamd.judging import senders
from spamd.judging.reputation import Reputation
from spamd.learning import influence
from spamd.learning.remembering import CONFIDENT, Material, materials, remember
from spamd.mail.mailings import is_transaction
from spamd.model import logistic, signals
from spamd.model.examples import Ring
from spamd.model.logistic import Reading
from spamd.model.neighbours import NEAR_COPY_COSINE
from spamd.model.tokens import Vector
from spamd.records import SITE, Label, Source

SETTLED_WEIGHT = 0.25
SHARED_WEIGHT = 0.7  # of a user's own step, where the site takes one too
CERTAIN = 4.5  # log-odds
_DEFAULTS = ModelChoice()  # not the configured readiness: a rebuild depends on the rows alone


def teach(model: Model, labels: Sequence[Label], prepared: Mapping[bytes, Vector]) -> None:
    readable = materials(labels, prepared)
    state, model.state = model.state, WRITING
    with model.profiles.editing():
        for material in readable:
            if material.label.source == Source.SETTLED:
                _teach_settled(model, material.label, material.vector)
            else:
                _teach_label(model, material)
    model.progress = model.progress._replace(last_label=labels[-1].id)
    model.state = state


def _teach_settled(model: Model, label: Label, vector: Vector) -> None:
    reading = model.classifier.read(vector)
    model.profiles.said.add(label, (), forged=False)
    if not any(model.missing(_DEFAULTS)):
        _correct(model, label, reading, SHARED_WEIGHT)
    model.classifier.learn(reading, spam=False, label=label.id, weight=SETTLED_WEIGHT)


class _Lesson(NamedTuple):
    """A person's label, as the model saw its message before."""

    label: Label
    evidence: Evidence
    whole: Reading
    own: Reading  # of the part that is fit to learn from
    weight: float  # of its signals
    score: float | None  # in log-odds, with the signals; None while the model is not ready

    @property
    def is_report(self) -> bool:
        return self.label.source != Source.TRAIN

    @property
    def against(self) -> float:
        """How sure the site's words are that the label is wrong."""
        return max(logistic.against(one.log_odds, self.label.spam) for one in (self.whole, self.own))


def _teach_label(model: Model, material: Material) -> None:
    label, evidence, vector, *_ = material
    classifier, reputation = model.classifier, Reputation(evidence, model.profiles)
    is_ready = not any(model.missing(_DEFAULTS))
    _take_back_earlier(model, label, reputation)
    whole = classifier.read(vector)
    names = [signal.name for signal in (*evidence.signals, *reputation.signals(label.mailbox))]
    weight = classifier.signals.total(names)
    score = signals.joined(whole.log_odds, weight) if is_ready else signals.alone(weight)
    is_notice = label.source != Source.TRAIN and senders.is_notice(evidence, weight)
    own = remember(model, material, whole, is_ready=is_ready, is_notice=is_notice)
    lesson = _Lesson(label, evidence, whole, own, weight, score if is_ready else None)

    is_for_sender = _is_about_the_sender(lesson, is_notice)
    is_further_copy = label.source == Source.CAMPAIGN
    if is_further_copy or _is_learned_already(model, lesson):
        teaches_site = False
    elif label.mailbox == SITE:
        teaches_site = True
    else:
        teaches_site = _may_teach_site(model, lesson, is_for_sender)
        is_for_sender &= not (teaches_site and label.spam)  # many senders have it, so it is a campaign
    if teaches_site or not (is_further_copy or (label.spam and _others_may_want(lesson))):
        reputation.learn(label.mailbox, spam=label.spam)
    if teaches_site:
        classifier.signals.learn(names, score, spam=label.spam)
    if is_for_sender:
        return
    if is_ready and label.mailbox != SITE:
        _correct(model, label, own, SHARED_WEIGHT if teaches_site else 1.0)
    if teaches_site:
        classifier.learn(own, spam=label.spam, label=label.id)


def _take_back_earlier(model: Model, label: Label, reputation: Reputation) -> None:
    """At once, and nearly as if they had never been given. A later rebuild does the rest."""
    for old, was_settled in model.profiles.said.replaced_by(label):
        model.profiles.drop(old)
        model.classifier.unlearn(old.label)
        if not was_settled:
            reputation.unlearn(old.mailbox, spam=bool(old.spam))


def _is_about_the_sender(lesson: _Lesson, is_notice: bool) -> bool:
    """A real sender's words are its imitators' and its receipts' too, so a report must not move them."""
    if not lesson.is_report or lesson.score is None or lesson.against <= -CONFIDENT:
        return False
    is_proven = AUTHENTICATED in lesson.evidence.signal_names
    return is_notice or (is_proven and (not lesson.label.spam or lesson.weight <= senders.WELL_KNOWN))


def _correct(model: Model, label: Label, reading: Reading, weight: float) -> None:
    """Against a site that is certain, a report is about that one message, and its near-copies see to it."""
    user, spam = model.profiles.draft(label.mailbox), label.spam
    if logistic.against(reading.log_odds, spam) < CERTAIN:
        error = logistic.error(user.corrections.applied_to(reading), spam)
        if error:
            user.corrections = user.corrections.after(reading, error * weight * model.classifier.pace(spam))


def _is_learned_already(model: Model, lesson: _Lesson) -> bool:
    """The copies of one campaign would otherwise make its everyday words the surest signs of spam."""
    spam, own = lesson.label.spam, lesson.own
    if not lesson.is_report:  # a message that went to many accounts
        is_known = lesson.score is not None and lesson.against <= -CONFIDENT
        return is_known and lesson.label.mailbox != SITE and model.profiles.said.agree_on(lesson.label)
    if lesson.score is not None and logistic.against(own.log_odds, spam) > -CERTAIN:
        return False
    return len(model.classifier.examples.resembling(Ring(spam), own.vector, NEAR_COPY_COSINE)) > 0


def _may_teach_site(model: Model, lesson: _Lesson, is_for_sender: bool) -> bool:
    label, user = lesson.label, model.profiles.draft(lesson.label.mailbox)
    if lesson.is_report and not influence.spend(user, label, lesson.score):  # training takes a shell
        return False
    # A family's first account is all that its site knows. Kept mail junks nobody's.
    is_main = 2 * user.trained >= sum(model.classifier.totals[:2])
    is_kept = not (lesson.is_report or label.spam) and not _may_be_missed_spam(model, lesson)
    if lesson.score is None or (not lesson.is_report and (is_main or is_kept)):
        if not lesson.is_report:
            influence.count_trained(model.profiles, user)
        return True
    is_disputed, is_surprising = lesson.against >= CONFIDENT, lesson.against > -CONFIDENT
    if label.spam and is_surprising and not influence.stays_credible(user, is_disputed=is_disputed):
        return False
    if label.spam and is_for_sender:
        return influence.is_seconded(model.classifier.examples, label, lesson.own.vector, senders=3)
    # Most of today's spam passes SPF or offers a way out, so a whole site's Junk would go unlearned.
    is_untested = lesson.is_report or (is_surprising and not influence.have_others_had_a_say(model.profiles))
    if is_disputed or (label.spam and is_untested and _others_may_want(lesson)):
        return influence.is_seconded(model.classifier.examples, label, lesson.own.vector)
    return True


def _may_be_missed_spam(model: Model, lesson: _Lesson) -> bool:
    """Inboxes hold spam that nobody moved. A wary site must still learn real receipts, and proven senders."""
    return (
        lesson.against >= CONFIDENT
        and influence.have_others_had_a_say(model.profiles)
        and not (AUTHENTICATED in lesson.evidence.signal_names or is_transaction(lesson.evidence.excerpt))
    )


def _others_may_want(lesson: _Lesson) -> bool:
    """A mailing, mail from a proven server with nothing against it, or mail with no words to tell it by."""
    excerpt = lesson.evidence.excerpt
    is_proven = not {"spf.pass", "dkim.pass"}.isdisjoint(lesson.evidence.signal_names)
    is_wordless = bool(excerpt.pictures or excerpt.files) and not excerpt.attached and excerpt.is_brief(5)
    return (
        (is_proven and lesson.weight < senders.SUSPECT)
        or is_wordless
        or bool(senders.mailings_of(lesson.evidence))
    )
