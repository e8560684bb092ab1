"""The one function that decides what a message is: the rules in their order, then the score."""

import math
from collections.abc import Iterable, Sequence

from spamd.cache.model_files import Model
from spamd.config import Settings
from spamd.evidence import Evidence
from spamd.judging import senders
from spamd.judging.copies import Copies
from spamd.judging.reputation import Reputation
from spamd.judging.rules import RULES, Facts, Rule
from spamd.judging.score import Scorer
from spamd.judging.verdict import HAM_ENDS_AT, Category, Match, Reason, Verdict
from spamd.model.bayes import to_log_odds
from spamd.records import SITE, Preferences

GTUBE_POINTS = 1000.0
TRUSTED_CORRESPONDENT = ("correspondent.known", "correspondent.reply")  # until the user reports them
SURELY_HAM = 10  # times less likely than quarantine


def judge(
    evidence: Evidence,
    mailboxes: Iterable[str],
    model: Model,
    settings: Settings,
    rules: Sequence[Rule] = RULES,
) -> list[Verdict]:
    """A verdict for each mailbox."""
    vector, profiles, verdicts = evidence.vector(), model.profiles, []
    scorer = Scorer(evidence, vector, model, settings.model)
    copies = Copies(evidence, vector, model)
    sites, reputation = profiles.get(SITE), Reputation(evidence, profiles)
    for mailbox in mailboxes:
        profile = profiles.get(mailbox)
        quarantine, spam = thresholds_of(settings, profile.preferences, sites.preferences)
        signals = [signal for signal in evidence.signals if signal.mailbox in (SITE, mailbox)]
        is_known = any(signal.name in TRUSTED_CORRESPONDENT for signal in signals)
        if is_known and profile.has_reports and senders.was_last_reported(evidence, profiles.said, mailbox):
            signals = [signal for signal in signals if signal.name not in TRUSTED_CORRESPONDENT]
        signals += reputation.signals(mailbox)
        weight = scorer.weight(signals)
        probability, reason = scorer.score(profile, weight, quarantine)
        is_ready = scorer.is_ready
        sureness = is_ready and probability >= spam, is_ready and probability <= quarantine / SURELY_HAM
        facts = Facts(
            evidence,
            {mailbox: profile, SITE: sites},
            profiles,
            copies,
            weight,
            *sureness,
            scorer.has_honest_cover,
            reason is Reason.PASSAGE,
        )
        match = next(filter(None, (rule(facts) for rule in rules)), None)
        verdicts.append(
            _verdict(probability, reason, match, (quarantine, spam), is_ready)._replace(signals=signals)
        )
    return verdicts


def thresholds_of(settings: Settings, *chosen: Preferences) -> tuple[float, float]:
    """The first that were chosen, or else the configuration's."""
    for preferences in chosen:
        if preferences.thresholds:
            return preferences.thresholds
    return settings.thresholds.quarantine, settings.thresholds.spam


def _verdict(
    probability: float, reason: Reason, match: Match | None, limits: tuple[float, float], is_ready: bool
) -> Verdict:
    quarantine, spam = limits
    if match:
        reason = match.reason
        probability = max(probability, spam) if match.spam else min(probability, quarantine / SURELY_HAM)
    if reason is Reason.GTUBE:
        return Verdict(Category.SPAM, 1.0, reason, GTUBE_POINTS, match)
    if reason is Reason.SIGNALS and not is_ready:  # words that do not count yet must not make it spam
        points = _points(min(probability, spam), quarantine, Category.QUARANTINE)
        return Verdict(Category.QUARANTINE, probability, reason, points)
    if reason is Reason.NOT_READY or probability < quarantine:
        category = Category.HAM
    else:
        category = Category.SPAM if probability >= spam else Category.QUARANTINE
    return Verdict(category, probability, reason, _points(probability, quarantine, category), match)


def _points(probability: float, quarantine: float, category: Category) -> float:
    """Log-odds, shifted so that ham ends at 5.0. Exim goes by the number, so it must match the class."""
    log_odds = to_log_odds(min(max(probability, 1e-16), 1 - 1e-16))
    points = math.floor((log_odds - to_log_odds(quarantine) + HAM_ENDS_AT) * 10) / 10
    return min(points, HAM_ENDS_AT - 0.1) if category is Category.HAM else max(points, HAM_ENDS_AT)
