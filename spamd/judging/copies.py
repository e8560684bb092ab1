"""The labelled messages that one message is a near-copy of. Each mailbox's are looked up once."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from spamd.cache.profiles import CachedLabel, Candidate, Profile, Profiles, name_hash
from spamd.evidence import Evidence
from spamd.mail.excerpt import STOCK_WORDS
from spamd.model import neighbours
from spamd.model.tokens import Vector, ids_in_order
from spamd.model.words import MAX_CHARS, Ids

LURE_SHARE = 0.7  # of a padded spam's own words, which its copy must have


class Copy(NamedTuple):
    label: CachedLabel
    similarity: float


class Copies:
    def __init__(self, evidence: Evidence, vector: Vector, profiles: Profiles) -> None:
        self._evidence, self._profiles = evidence, profiles
        # An attachment's text never makes a copy here, since anybody can attach an honest file.
        self._whole, self._vector = vector, evidence.cover().vector() if evidence.excerpt.attached else vector
        self._candidates: dict[str, list[Candidate]] = {}
        self._copies: dict[str, list[Copy]] = {}

    def candidates(self, owner: str, profile: Profile) -> list[Candidate]:
        """Those whose signatures are alike, which is quick to tell."""
        if owner not in self._candidates:
            self._candidates[owner] = profile.likely_copies(self._vector) if len(profile.labels) else []
        return self._candidates[owner]

    def of(self, owner: str) -> list[Copy]:
        """Newest first."""
        if owner not in self._copies:
            candidates = sorted(self.candidates(owner, self._profiles.get(owner)), reverse=True)
            self._copies[owner] = [*filter(None, map(self._compare, candidates))]
        return self._copies[owner]

    def _compare(self, candidate: Candidate) -> Copy | None:
        if (label := self._profiles.label(candidate.id)) is None:
            return None
        if label.identity == self._evidence.identity:
            return Copy(label, 1.0)
        ours, theirs = self._vector.wording, np.frombuffer(label.wording, np.uint32)
        if min(len(ours), len(theirs)) < neighbours.NEAR_COPY_FEATURES:
            return None
        similarity = neighbours.overlap(ours, theirs)
        if self._depends_on_files(label):
            similarity = min(similarity, self._similarity_with_files(label))
        cut_off = neighbours.BULK_COPY_COSINE if label.bulk else neighbours.NEAR_COPY_COSINE
        return Copy(label, similarity) if similarity >= cut_off and self._has_the_lure(label) else None

    def _depends_on_files(self, label: CachedLabel) -> bool:
        """Ham's text admits no other file. Spam's text condemns any, unless it only says "see attached"."""
        excerpt = self._evidence.excerpt
        if not (excerpt.attached or excerpt.files or (excerpt.pictures and not label.spam)):
            return False
        return not label.spam or (bool(label.whole_wording) and excerpt.is_brief(STOCK_WORDS))

    def _similarity_with_files(self, label: CachedLabel) -> float:
        """Files that have no text to compare count as alike only from the same address."""
        if not self._evidence.excerpt.attached:
            return float(label.sender == name_hash(self._evidence.sender))
        whole = np.frombuffer(label.whole_wording or label.wording, np.uint32)
        return neighbours.overlap(self._whole.wording, whole)

    def _has_the_lure(self, label: CachedLabel) -> bool:
        """Or the honest mail that a spam took its padding from would be its near-copy."""
        if not label.lure_words:
            return True
        return np.isin(np.frombuffer(label.lure_words, np.uint32), self._all_words).mean() >= LURE_SHARE

    @cached_property
    def _all_words(self) -> Ids:
        text = f"{self._evidence.excerpt.subject} {self._evidence.excerpt.whole_text()}"
        pieces = (text[start : start + MAX_CHARS - 2] for start in range(0, len(text), MAX_CHARS - 2))
        return np.concatenate([ids_in_order(piece)[1] for piece in pieces])
