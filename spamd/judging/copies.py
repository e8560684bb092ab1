"""The labelled messages that one message is a near-copy of. Each mailbox's are looked up once."""

from typing import NamedTuple

import numpy as np

from spamd.cache.profiles import CachedLabel, Candidate, Profile, Profiles
from spamd.evidence import Evidence
from spamd.mail.excerpt import STOCK_WORDS
from spamd.model import neighbours
from spamd.model.tokens import Vector


class Copy(NamedTuple):
    label: CachedLabel
    similarity: float


class Copies:
    def __init__(self, evidence: Evidence, vector: Vector, profiles: Profiles) -> None:
        self._identity, self._excerpt, self._profiles = evidence.identity, evidence.excerpt, profiles
        # An attachment's text never makes a copy here, since anybody can attach an honest file.
        self._whole, self._vector = vector, evidence.cover().vector() if self._excerpt.attached else vector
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
        ours, theirs = self._vector.wording, np.frombuffer(label.wording, np.uint32)
        if min(len(ours), len(theirs)) < neighbours.NEAR_COPY_FEATURES:
            return Copy(label, 1.0) if label.identity == self._identity else None
        similarity = neighbours.overlap(ours, theirs)
        if self._depends_on_attachments(label):
            whole = np.frombuffer(label.whole_wording or label.wording, np.uint32)
            similarity = min(similarity, neighbours.overlap(self._whole.wording, whole))
        cut_off = neighbours.BULK_COPY_COSINE if label.bulk else neighbours.NEAR_COPY_COSINE
        return Copy(label, similarity) if similarity >= cut_off else None

    def _depends_on_attachments(self, label: CachedLabel) -> bool:
        """Ham's text admits no other file. Spam's text condemns any, unless it only says "see attached"."""
        if not self._excerpt.attached:
            return False
        return not label.spam or (bool(label.whole_wording) and self._excerpt.is_brief(STOCK_WORDS))
