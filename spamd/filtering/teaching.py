"""What one label does to a model.

The administrator's labels teach the site. A user's always shape that user's own filter, and teach
the site too unless that would let one user spoil it for the others. Settled mail teaches it weakly.
"""

from collections.abc import Sequence

from spamd.config import ModelChoice
from spamd.filtering.model_files import WRITING, Model
from spamd.filtering.profiles import Draft, name_hash
from spamd.mail.message import Excerpt
from spamd.model import logistic
from spamd.model.examples import Ring
from spamd.model.logistic import Reading
from spamd.model.tokens import Vector, vectorise
from spamd.store.records import SITE, Label, Source

SETTLED_WEIGHT = 0.25
CONFIDENT = 2.5  # log-odds: a label against this much of the site's certainty needs a second user
DAILY_INFLUENCE = 30.0  # in corrected mistakes
LEAST_INFLUENCE = 0.01  # what a label costs that the site already agreed with
_DAY = 86400
_DEFAULTS = ModelChoice()  # not the configured readiness: a rebuild depends on the rows alone


def vector_of(label: Label) -> Vector | None:
    if label.source == Source.SETTLED:
        return Vector.unpack(label.content)
    return vectorise(*Excerpt.unpack(label.content))


def teach(model: Model, labels: Sequence[Label], vectors: Sequence[Vector | None]) -> None:
    state, model.state = model.state, WRITING
    with model.profiles.editing():
        for label, vector in zip(labels, vectors, strict=True):
            if vector is None:
                continue
            reading = model.classifier.read(vector)
            if label.source == Source.SETTLED:
                _teach_site(model, label, reading, SETTLED_WEIGHT)
                continue
            draft = model.profiles.draft(label.mailbox)
            draft.add_report(label, vector)
            if label.mailbox == SITE:
                _teach_site(model, label, reading)
            else:
                _teach_as_user(model, label, reading, draft)
    model.progress = model.progress._replace(last_label=labels[-1].id)
    model.state = state


def _teach_site(model: Model, label: Label, reading: Reading, weight: float = 1.0) -> None:
    model.classifier.learn(reading, spam=label.spam, label=label.id, weight=weight)
    model.labels[int(label.spam)] += 1


def _teach_as_user(model: Model, label: Label, reading: Reading, user: Draft) -> None:
    is_ready = not any(model.missing(_DEFAULTS))
    if is_ready and (
        error := logistic.error(reading.log_odds + user.corrections.log_odds(reading), label.spam)
    ):
        user.corrections = user.corrections.after(reading, error)

    if (day := int(label.created // _DAY)) != user.day:
        user.day, user.influence = day, 0.0
    if label.source != Source.TRAIN:  # bulk training takes the administrator's shell, and has no cap
        if user.influence >= DAILY_INFLUENCE:
            return
        surprise = abs(logistic.error(reading.log_odds, label.spam)) if is_ready else 0.0
        user.influence += max(surprise, LEAST_INFLUENCE)

    examples, owner = model.classifier.examples, name_hash(label.mailbox)
    contradicts = is_ready and (-reading.log_odds if label.spam else reading.log_odds) > CONFIDENT
    if contradicts and not examples.is_seconded(reading.vector, spam=label.spam, owner=owner):
        examples.add(Ring.DISPUTED, reading.vector, spam=label.spam, label=label.id, owner=owner, weight=0)
    else:
        _teach_site(model, label, reading)
