"""What one label does to a model.

The administrator's labels teach the site. A user's always shape that user's own filter, and teach
the site too unless that would let one user spoil it for the others. Settled mail teaches it weakly.
"""

from collections.abc import Mapping, Sequence

from spamd import DAY
from spamd.cache.model_files import WRITING, Model
from spamd.cache.profiles import CachedLabel, Draft, name_hash
from spamd.config import ModelChoice
from spamd.evidence import AUTHENTICATED, Evidence
from spamd.judging.padding import lure_of
from spamd.judging.reputation import Reputation
from spamd.mail.excerpt import STOCK_WORDS
from spamd.model import logistic, signals
from spamd.model.bayes import to_probability
from spamd.model.examples import Ring
from spamd.model.logistic import Reading
from spamd.model.neighbours import NEAR_COPY_COSINE
from spamd.model.tokens import Vector
from spamd.records import SITE, Label, Source

SETTLED_WEIGHT = 0.25
CONFIDENT = 2.5  # log-odds: a label against this much of the site's certainty needs a second user
CERTAIN = 4.5
DAILY_INFLUENCE = 30.0  # in corrected mistakes
LEAST_INFLUENCE = 0.01  # what a label costs that the site already agreed with
_DEFAULTS = ModelChoice()  # not the configured readiness: a rebuild depends on the rows alone


def teach(model: Model, labels: Sequence[Label], prepared: Mapping[bytes, Vector]) -> None:
    """`prepared` has, by their content, the labels that a caller has tokenized already."""
    readable = [(label, *found) for label in labels if (found := _read(label, prepared))]
    state, model.state = model.state, WRITING
    with model.profiles.editing():
        for label, vector, evidence in readable:
            reading = whole = model.classifier.read(vector)
            draft = model.profiles.draft(label.mailbox)
            weight = SETTLED_WEIGHT if label.source == Source.SETTLED else 1.0
            is_ready = not any(model.missing(_DEFAULTS))
            if label.source != Source.SETTLED:
                reading = _remember(model, label, evidence, whole, is_ready)
            if label.mailbox != SITE and is_ready:
                _correct(draft, reading, label.spam, weight)
            is_the_sites = label.mailbox == SITE or label.source == Source.SETTLED
            reputation = Reputation(evidence, model.profiles)
            if is_the_sites or _may_teach_site(model, label, whole, draft, is_ready):
                names = [signal.name for signal in (*evidence.signals, *reputation.signals(label.mailbox))]
                _weigh_signals(model, names, reading, label.spam, is_ready)
                model.classifier.learn(reading, spam=label.spam, label=label.id, weight=weight)
            reputation.learn(label.mailbox, spam=label.spam)
    model.progress = model.progress._replace(last_label=labels[-1].id)
    model.state = state


def _read(label: Label, prepared: Mapping[bytes, Vector]) -> tuple[Vector, Evidence] | None:
    if evidence := label.evidence():
        return prepared.get(label.content) or evidence.vector(), evidence
    return (Vector.unpack(label.content), Evidence()) if label.source == Source.SETTLED else None


def _remember(model: Model, label: Label, evidence: Evidence, whole: Reading, is_ready: bool) -> Reading:
    """Keeps it for its near-copies, and gives what to learn: not the honest text that a spam may carry."""
    excerpt, classifier = evidence.excerpt, model.classifier
    cover, *attached = [classifier.read(part.vector()) for part in evidence.apart()] or [whole]
    to_learn = whole
    if attached or excerpt.files or excerpt.pictures:
        worst = max(attached, key=lambda one: one.log_odds, default=None)
        alone = excerpt.is_brief(STOCK_WORDS) or (is_ready and _lies_in_files(cover, worst))
        model.profiles.fingerprints.add(label, excerpt, alone=alone)
        if label.spam:
            to_learn = (worst or whole) if alone else cover
    lure = lure_of(evidence, to_learn, classifier) if label.spam and is_ready else None
    cached = CachedLabel(
        label.id,
        label.identity,
        label.spam,
        bulk=label.source == Source.TRAIN,
        sender=name_hash(label.sender),
        authenticated=AUTHENTICATED in evidence.signal_names,
        was_caught=is_ready and whole.log_odds > CONFIDENT,
        wording=cover.vector.wording.tobytes(),
        whole_wording=whole.vector.wording.tobytes() if excerpt.attached or excerpt.files else b"",
        lure_words=lure.vector.words.tobytes() if lure else b"",
    )
    model.profiles.draft(label.mailbox).new_labels.append((cached, cover.vector.signature))
    return lure or to_learn


def _weigh_signals(model: Model, names: list[str], reading: Reading, spam: bool, is_ready: bool) -> None:
    weights = model.classifier.signals
    total = weights.total(names)
    weights.learn(
        names, signals.joined(reading.log_odds, total) if is_ready else signals.alone(total), spam=spam
    )


def _lies_in_files(cover: Reading, worst_attached: Reading | None) -> bool:
    """Whether a spam's own text is too honest to be what made it spam."""
    if worst_attached:
        return (
            cover.log_odds < min(CONFIDENT, worst_attached.log_odds) and worst_attached.log_odds > -CONFIDENT
        )
    return cover.log_odds < -CONFIDENT


def _correct(user: Draft, reading: Reading, spam: bool, weight: float) -> None:
    """Against a site that is certain, a report is about that one message, and its near-copies see to it."""
    if logistic.against(reading.log_odds, spam) < CERTAIN:
        error = logistic.error(user.corrections.applied_to(reading), spam)
        if error:
            user.corrections = user.corrections.after(reading, error * weight)


def _may_teach_site(model: Model, label: Label, reading: Reading, user: Draft, is_ready: bool) -> bool:
    if (day := int(label.created // DAY)) != user.day:
        user.day, user.influence = day, 0.0
    if label.source != Source.TRAIN:  # bulk training takes the administrator's shell, and has no cap
        if user.influence >= DAILY_INFLUENCE:
            return False
        surprise = abs(label.spam - to_probability(reading.log_odds)) if is_ready else 0.0
        user.influence += max(surprise, LEAST_INFLUENCE)
    if not is_ready or logistic.against(reading.log_odds, label.spam) < CONFIDENT:
        return True

    examples, owner = model.classifier.examples, name_hash(label.mailbox)
    disputed = examples.resembling(Ring.DISPUTED, reading.vector, NEAR_COPY_COSINE)
    if any((disputed["spam"] == label.spam) & (disputed["owner"] != owner)):
        return True
    examples.add(Ring.DISPUTED, reading.vector, spam=label.spam, label=label.id, owner=owner, weight=0)
    return False
