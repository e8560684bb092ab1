"""The one function that decides what a message is, for one mailbox.

The first rule that applies decides: GTUBE; the user's lists, then the site's; the user's reports of
near-copies, then the administrator's; a model that is not ready; the model, with its neighbours if
it is unsure. It reads the model files only, never the database.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spamd.cache.model_files import Model
from spamd.cache.profiles import Candidate, Profile, Report, name_hash
from spamd.checks.authentication import is_authenticated
from spamd.config import Settings
from spamd.judging.verdict import HAM_ENDS_AT, Category, Reason, Verdict
from spamd.mail.message import Message
from spamd.model import neighbours
from spamd.model.bayes import to_log_odds, to_probability
from spamd.model.classifier import Neighbour, is_unsure
from spamd.model.logistic import Reading
from spamd.model.tokens import vectorise
from spamd.store.records import SITE, Preferences

GTUBE_VERDICT = Verdict(Category.SPAM, 1.0, Reason.GTUBE, 1000.0)


class Copy(NamedTuple):
    report: Report
    similarity: float


class Ruling(NamedTuple):
    spam: bool
    reason: Reason
    owner: str  # whose list or report it was
    pattern: str = ""
    copy: Copy | None = None


class Case:
    """One message before one model. What all its recipients share is worked out once."""

    def __init__(self, message: Message, model: Model, settings: Settings, envelope_sender: str = "") -> None:
        self.message, self.model = message, model
        self._settings, self._envelope_sender = settings, envelope_sender
        self.vector = vectorise(*message.excerpt)
        self.reading: Reading = model.classifier.read(self.vector)
        self._site = model.profiles.get(SITE)
        self._candidates: dict[str, list[Candidate]] = {}
        self._nearest: list[Neighbour] | None = None

    def judge(self, mailbox: str = SITE) -> Verdict:
        if self.message.is_gtube:
            return GTUBE_VERDICT
        profile = self.model.profiles.get(mailbox)
        quarantine, spam = self.thresholds(profile)
        log_odds, reason = self._score(profile)
        probability, surely_ham = to_probability(log_odds), quarantine / 10
        is_sure = reason is not Reason.NOT_READY and not surely_ham < probability < spam
        if ruling := self.ruling(mailbox, profile, probability >= spam if is_sure else None):
            reason = ruling.reason
            probability = max(probability, spam) if ruling.spam else min(probability, surely_ham)
        if reason is Reason.NOT_READY or probability < quarantine:
            category = Category.HAM
        else:
            category = Category.SPAM if probability >= spam else Category.QUARANTINE
        return Verdict(category, probability, reason, _points(probability, quarantine, category))

    def thresholds(self, profile: Profile) -> tuple[float, float]:
        return thresholds_of(profile.preferences, self._site.preferences, self._settings)

    def ruling(self, mailbox: str, profile: Profile, sure_of_spam: bool | None = None) -> Ruling | None:
        """What people have said, which outranks the model. Bulk training that could only confirm
        what the model is sure of is not looked into."""
        owners = {mailbox: profile, SITE: self._site}.items()
        for owner, known in owners:
            if known.preferences.lists and (ruling := self._by_list(owner, known.preferences.lists)):
                return ruling
        for owner, known in owners:
            if owner not in self._candidates:
                self._candidates[owner] = known.likely_copies(self.vector) if len(known.reports) else []
        if all(
            one.bulk and one.spam == sure_of_spam for owner, _ in owners for one in self._candidates[owner]
        ):
            return None
        return next(filter(None, (self._by_report(owner) for owner, _ in owners)), None)

    def _score(self, profile: Profile) -> tuple[float, Reason]:
        choice, classifier, nearest = self._settings.model, self.model.classifier, []
        if choice.kind == "bayes":
            log_odds = classifier.textbook_log_odds(self.vector)
        else:
            log_odds = self.reading.log_odds + profile.corrections.log_odds(self.reading)
            if choice.neighbours and is_unsure(log_odds):
                nearest = self._nearest = self._nearest or classifier.nearest(self.vector, choice.neighbours)
        reason = Reason.NEIGHBOURS if nearest else Reason.MODEL
        if any(self.model.missing(choice)):
            reason = Reason.NOT_READY
        return classifier.score(log_odds, nearest), reason

    @cached_property
    def authenticated(self) -> bool:
        return is_authenticated(self.message, self._settings.authentication.server_id)

    @cached_property
    def identity(self) -> str:
        return self.message.identity

    def _as_copy(self, candidate: Candidate) -> Copy | None:
        if (report := self.model.profiles.report(candidate.id)) is None:
            return None
        ours, theirs = self.vector.wording, np.frombuffer(report.wording, np.uint32)
        if min(len(ours), len(theirs)) < neighbours.NEAR_COPY_FEATURES:
            return Copy(report, 1.0) if report.identity == self.identity else None
        similarity = neighbours.overlap(ours, theirs)
        cut_off = neighbours.BULK_COPY_COSINE if report.bulk else neighbours.NEAR_COPY_COSINE
        return Copy(report, similarity) if similarity >= cut_off else None

    def _by_list(self, owner: str, lists: dict[str, bool]) -> Ruling | None:
        for pattern in _patterns(self.message.sender):
            if lists.get(pattern) is False:
                return Ruling(True, Reason.BLOCK_LIST, owner, pattern)
            if pattern in lists and self.authenticated:
                return Ruling(False, Reason.ALLOW_LIST, owner, pattern)
        for pattern in _patterns(self._envelope_sender.lower()):
            if lists.get(pattern) is False:
                return Ruling(True, Reason.BLOCK_LIST, owner, pattern)
        return None

    def _by_report(self, owner: str) -> Ruling | None:
        """The newest label wins, but not across the line between a real notice and its clone."""
        genuine = None
        for copy in filter(None, map(self._as_copy, sorted(self._candidates[owner], reverse=True))):
            report = copy.report
            if self._is_covered_by(report):
                return Ruling(bool(report.spam), Reason.NEAR_COPY, owner, copy=copy)
            # If the model had caught the clone by itself, it is not the report that would junk the real one.
            if report.spam and not report.was_caught:
                genuine = genuine or Ruling(False, Reason.GENUINE, owner, copy=copy)
        return genuine

    def _is_covered_by(self, report: Report) -> bool:
        sender = name_hash(self.message.sender)
        same_address = report.sender == sender
        if report.spam:
            is_anothers = self.authenticated and not (same_address and report.authenticated)
            return not (is_anothers and self._was_imitated(report, sender))
        if report.authenticated:
            return same_address and self.authenticated
        return same_address or not report.bulk  # else every trained notice would admit its clones

    def _was_imitated(self, report: Report, sender: int) -> bool:
        """The reported message forged this sender's address, or copied a sender that is known to be good."""
        if report.identity == self.identity:
            return False
        return report.sender == sender or self.model.profiles.has_sent_ham(sender)


def thresholds_of(own: Preferences, sites: Preferences, settings: Settings) -> tuple[float, float]:
    return own.thresholds or sites.thresholds or (settings.thresholds.quarantine, settings.thresholds.spam)


def _patterns(address: str) -> list[str]:
    """What a list may hold for this address, from the most particular: itself, its domain, and above."""
    names = address.rpartition("@")[2].split(".")
    return [address, *(".".join(names[start:]) for start in range(len(names)))] if "@" in address else []


def _points(probability: float, quarantine: float, category: Category) -> float:
    """Log-odds, shifted so that ham ends at 5.0. Exim goes by the number, so it must match the class."""
    log_odds = to_log_odds(min(max(probability, 1e-16), 1 - 1e-16))
    points = math.floor((log_odds - to_log_odds(quarantine) + HAM_ENDS_AT) * 10) / 10
    return min(points, HAM_ENDS_AT - 0.1) if category is Category.HAM else max(points, HAM_ENDS_AT)
