"""What the cache keeps of a label, for the rules, and which part of its message is fit to learn from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spamd.cache.hashes import link_hashes, name_hash
from spamd.cache.model_files import Model
from spamd.cache.profiles import CachedLabel
from spamd.evidence import AUTHENTICATED, UNAUTHENTICATED, Evidence
from spamd.judging import senders
from spamd.judging.copies import lines_of
from spamd.judging.padding import lure_of
from spamd.mail import stock
from spamd.mail.domains import organisation, party
from spamd.mail.excerpt import STOCK_WORDS, Excerpt
from spamd.mail.mailings import list_of
from spamd.mail.own_text import own_text, without_quotes
from spamd.model.logistic import Reading
from spamd.model.tokens import Vector
from spamd.model.words import Ids
from spamd.records import Label, Source

CONFIDENT = 2.5  # log-odds
USUAL_POST = -9.0  # log-odds: the site takes it for what its list always carries
MOSTLY_OWN = 0.7


class Material(NamedTuple):
    """What is made of a label's message without the model."""

    label: Label
    evidence: Evidence  # empty for settled mail
    vector: Vector
    own: Excerpt | None
    own_vector: Vector | None


def materials(labels: Sequence[Label], prepared: Mapping[bytes, Vector]) -> list[Material]:
    """Of those that can be read. `prepared` has, by their content, the labels that are tokenized already.

    Taking them through each step together keeps that step in the processor's caches.
    """
    unpacked = [(one, Evidence() if one.source == Source.SETTLED else one.evidence()) for one in labels]
    read = [(label, evidence) for label, evidence in unpacked if evidence]
    vectors = [prepared.get(label.content) or _vector(label, evidence) for label, evidence in read]
    owns = [_own_text(*one) for one in read]
    return [
        Material(label, evidence, vector, own, own and evidence._replace(excerpt=own).vector())
        for (label, evidence), vector, own in zip(read, vectors, owns, strict=True)
    ]


def _own_text(label: Label, evidence: Evidence) -> Excerpt | None:
    is_needed = label.spam or label.source not in (Source.TRAIN, Source.SETTLED)
    return own_text(evidence.excerpt) if is_needed else None


def _vector(label: Label, evidence: Evidence) -> Vector:
    return Vector.unpack(label.content) if label.source == Source.SETTLED else evidence.vector()


def remember(model: Model, material: Material, whole: Reading, *, is_ready: bool, is_notice: bool) -> Reading:
    """Gives what to learn: not the honest text that a spam may carry."""
    label, evidence, _, own, own_vector = material
    excerpt, classifier, is_bulk = evidence.excerpt, model.classifier, label.source == Source.TRAIN
    cover, *attached = [classifier.read(part.vector()) for part in evidence.apart()] or [whole]
    worst = max(attached, key=lambda one: one.log_odds, default=None)
    has_files = bool(attached or excerpt.files or excerpt.pictures)
    is_wordless = label.spam and has_files and not stock.without(stock.ADDED, excerpt.text, excerpt).strip()
    as_sent = excerpt._replace(text="") if is_wordless else excerpt  # before a gateway added its banner
    alone = as_sent.is_brief(STOCK_WORDS) or (is_ready and _lies_in_files(cover, worst))
    model.profiles.fingerprints.add(label, as_sent, alone=alone)
    to_learn = ((worst or whole) if alone else cover) if label.spam and has_files else whole
    lure = lure_of(evidence, to_learn, classifier) if label.spam and is_ready else None

    quotes = not is_bulk and without_quotes(excerpt) is not None
    cached = CachedLabel(
        label.id,
        label.spam,
        is_bulk,
        sender=name_hash(label.sender),
        party=name_hash(party(label.sender)),
        proven=AUTHENTICATED in evidence.signal_names,
        is_notice=is_notice,
        was_caught=is_ready and whole.log_odds > CONFIDENT,
        quotes=quotes or is_bulk,
        links=np.array(link_hashes(excerpt) if label.spam or is_notice else [], np.int64).tobytes(),
        wording=cover.vector.wording.tobytes(),
        own_wording=_comparable(own_vector, whole.vector).tobytes() if own_vector else None,
        whole_wording=whole.vector.wording.tobytes() if excerpt.attached or excerpt.files else b"",
        lure_words=lure.vector.words.tobytes() if lure else b"",
        lines=lines_of(own or excerpt) if label.spam and _is_in_template(evidence, is_notice) else b"",
    )
    signatures = [cover.vector.signature]
    if own_vector and quotes and label.spam:  # the same lure comes on top of other threads
        signatures.append(own_vector.signature)
    model.profiles.draft(label.mailbox).new_labels.append((cached, signatures))
    named = [] if is_bulk else _senders(label, evidence, is_ready and whole.log_odds < USUAL_POST)
    model.profiles.said.add(
        label, [(one.key, one.is_mailing) for one in named], forged=UNAUTHENTICATED in evidence.signal_names
    )

    if own_vector and not is_bulk and len(own_vector.wording) < MOSTLY_OWN * len(cover.vector.wording):
        return classifier.read(own_vector)
    return lure or to_learn


def _comparable(own: Vector, whole: Vector) -> Ids:
    """Of a long text, a copy's vector has only the start. Nor has it the pairs that leaving text out made."""
    return np.intersect1d(own.wording, whole.wording, assume_unique=True)


def _is_in_template(evidence: Evidence, is_notice: bool) -> bool:
    """Even where what was filled in is too suspect for it to count as a notice."""
    return is_notice or (AUTHENTICATED in evidence.signal_names and senders.is_filled_in(evidence))


def _senders(label: Label, evidence: Evidence, is_usual: bool) -> list[senders.Sender]:
    """Spam that was posted to a list says nothing against it. The site's own list may be its sales@."""
    mailings = senders.mailings_of(evidence)
    is_usual = is_usual or "in-reply-to" in evidence.excerpt.headers or not evidence.excerpt.is_open_list
    is_usual = is_usual and organisation(list_of(evidence.excerpt).rpartition("@")[2]) != party(label.mailbox)
    return senders.address_of(evidence) + (mailings if is_usual or not label.spam else mailings[:1])


def _lies_in_files(cover: Reading, worst_attached: Reading | None) -> bool:
    """Whether a spam's own text is too honest to be what made it spam."""
    if worst_attached:
        return (
            cover.log_odds < min(CONFIDENT, worst_attached.log_odds) and worst_attached.log_odds > -CONFIDENT
        )
    return cover.log_odds < -CONFIDENT
