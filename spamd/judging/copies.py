"""The labelled messages that one message is a near-copy of. Each mailbox's are looked up once.

A near-copy is alike as a whole, and has most of what is particular to the labelled message.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from string import punctuation
from typing import NamedTuple

import numpy as np

from spamd.cache.hashes import name_hash
from spamd.cache.model_files import Model
from spamd.cache.profiles import CachedLabel, Candidate, Profile
from spamd.evidence import Evidence
from spamd.judging.senders import Sender, mailings_of
from spamd.mail.excerpt import STOCK_WORDS, Excerpt
from spamd.mail.own_text import is_only_greeting, without_quotes
from spamd.model import neighbours
from spamd.model.tokens import Vector, ids_in_order, vectorise
from spamd.model.words import MAX_CHARS, Ids

OWN_SHARE = 0.55  # of the labelled message's own text, by weight
SAME_SENDER_SHARE = 0.72  # one sender's mail shares a signature or a template
LINE_SHARE = 0.3  # of the word pairs in each line of a service's notice
LEAST_OWN = 1.0  # a word that no honest mail has, or its weight in commoner ones
LURE_SHARE = 0.7  # of a padded spam's own words

_WRAPPED = re.compile(r"\n(?<=.{50}[^.!?:\n]\n)")


class Copy(NamedTuple):
    label: CachedLabel
    similarity: float


class Copies:
    def __init__(self, evidence: Evidence, vector: Vector, model: Model) -> None:
        self._evidence, self._profiles, self._classifier = evidence, model.profiles, model.classifier
        # An attachment's text never makes a copy here, since anybody can attach an honest file.
        self._whole, self._vector = vector, evidence.cover().vector() if evidence.excerpt.attached else vector
        self._candidates: dict[str, list[Candidate]] = {}
        self._compared: dict[Candidate, Copy | None] = {}

    def candidates(self, owner: str, profile: Profile) -> list[Candidate]:
        """Those whose signatures are alike, which is quick to tell."""
        if (found := self._candidates.get(owner)) is None:
            found = self._candidates[owner] = profile.likely_copies(self._vector)
            if profile.has_answers and self._unquoted is not self._vector:
                found += profile.likely_copies(self._unquoted)
        return found

    def among(self, candidates: list[Candidate]) -> Iterator[Copy]:
        """Newest first. Each is compared only when it is asked for."""
        for candidate in sorted(set(candidates), reverse=True):
            if candidate not in self._compared:
                self._compared[candidate] = self._compare(candidate)
            if copy := self._compared[candidate]:
                yield copy

    @cached_property
    def mailings(self) -> list[Sender]:
        """The message's, under which reports of its like are filed."""
        return mailings_of(self._evidence)

    def _compare(self, candidate: Candidate) -> Copy | None:
        if (label := self._profiles.label(candidate.id)) is None:
            return None
        ours, theirs = self._vector.wording, _ids(label.wording)
        if min(len(ours), len(theirs)) < neighbours.NEAR_COPY_FEATURES:
            return None
        similarity = neighbours.overlap(ours, theirs)
        if label.own_wording and len(own := _ids(label.own_wording)) >= neighbours.NEAR_COPY_FEATURES:
            similarity = max(similarity, neighbours.overlap(self._unquoted.wording, own))
        if self._depends_on_files(label):
            similarity = min(similarity, self._similarity_with_files(label))
        cut_off = neighbours.BULK_COPY_COSINE if label.bulk else neighbours.NEAR_COPY_COSINE
        is_alike = similarity >= cut_off and self._has_own_text(label) and self._has_every_line(label)
        return Copy(label, similarity) if is_alike and self._has_the_lure(label) else None

    def _has_own_text(self, label: CachedLabel) -> bool:
        """What is common in the site's ham counts for little, and what this one quotes for nothing."""
        own = _ids(label.wording if label.own_wording is None else label.own_wording)
        ours = self._vector if label.own_wording is None and label.quotes else self._unquoted
        weights = self._classifier.particularity(own)
        if (total := weights.sum()) < LEAST_OWN:
            return False
        shared = weights[neighbours.among(own, ours.wording)].sum()
        is_same = label.spam and (label.proven or label.is_notice) and self._has_its_sender(label)
        return bool(shared >= total * (SAME_SENDER_SHARE if is_same else OWN_SHARE))

    def _has_its_sender(self, label: CachedLabel) -> bool:
        return label.sender == name_hash(self._evidence.sender)

    def _has_every_line(self, label: CachedLabel) -> bool:
        """One service's notices differ only in what somebody filled in, and any line may be that."""
        if not (label.lines and self._has_its_sender(label)):
            return True
        theirs, ours = _ids(label.lines), _pairs(self._evidence.excerpt.whole_text())
        lines = np.split(np.isin(theirs, ours), (theirs == 0).nonzero()[0] + 1)[:-1]
        return all(line[:-1].mean() >= LINE_SHARE for line in lines)

    def _depends_on_files(self, label: CachedLabel) -> bool:
        """Ham's text admits no other file. Spam's text condemns any, unless it only says "see attached"."""
        excerpt = self._evidence.excerpt
        if not (excerpt.attached or excerpt.files or (excerpt.pictures and not label.spam)):
            return False
        return not label.spam or (bool(label.whole_wording) and excerpt.is_brief(STOCK_WORDS))

    def _similarity_with_files(self, label: CachedLabel) -> float:
        """Files that have no text to compare count as alike only from the same address."""
        if not self._evidence.excerpt.attached:
            return float(self._has_its_sender(label))
        return neighbours.overlap(self._whole.wording, _ids(label.whole_wording or label.wording))

    def _has_the_lure(self, label: CachedLabel) -> bool:
        """Or the honest mail that a spam took its padding from would be its near-copy."""
        return not label.lure_words or np.isin(_ids(label.lure_words), self._all_words).mean() >= LURE_SHARE

    @cached_property
    def _unquoted(self) -> Vector:
        """Mail that says nothing beside its quotation is judged by that."""
        own = without_quotes(self._evidence.excerpt)
        return vectorise(own.subject, own.text) if own and not is_only_greeting(own) else self._vector

    @cached_property
    def _all_words(self) -> Ids:
        text = f"{self._evidence.excerpt.subject} {self._evidence.excerpt.whole_text()}"
        pieces = (text[start : start + MAX_CHARS - 2] for start in range(0, len(text), MAX_CHARS - 2))
        return np.concatenate([ids_in_order(piece)[1] for piece in pieces])


def lines_of(notice: Excerpt) -> bytes:
    """Not the first, which greets the recipient. Two words alone are a name, unless the subject has them."""
    unwrapped = dict.fromkeys(_WRAPPED.sub(" ", notice.text).split("\n"))
    subject, lines = _pairs(notice.subject), map(_pairs, list(unwrapped)[1:])
    kept = (pairs for pairs in lines if len(pairs) > 1 or np.isin(pairs, subject).any())
    return b"".join(pairs.tobytes() + bytes(pairs.itemsize) for pairs in kept)


def _pairs(text: str) -> Ids:
    """Without numbers, addresses and punctuation, which differ from copy to copy."""
    words = (word.strip(punctuation) for word in text[: 2 * MAX_CHARS].split())
    return ids_in_order(" ".join(filter(str.isalpha, words))[: MAX_CHARS - 2])[2]


def _ids(packed: bytes) -> Ids:
    return np.frombuffer(packed, np.uint32)
