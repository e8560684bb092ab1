"""The one function that decides what a message is: the rules in their order, then the score."""

import math
from collections.abc import Sequence

from spamd.cache.model_files import Model
from spamd.cache.profiles import Profiles
from spamd.config import Settings
from spamd.config.rules import Rule as SiteRule
from spamd.evidence import Evidence, Signal
from spamd.judging import lists, senders
from spamd.judging.copies import Copies
from spamd.judging.reputation import Reputation
from spamd.judging.rules import RULES, Facts, Rule, administrator
from spamd.judging.score import Scorer
from spamd.judging.verdict import HAM_ENDS_AT, Category, Match, Reason, Verdict
from spamd.mail.addresses import ascii_address
from spamd.model.bayes import to_log_odds, to_probability
from spamd.model.signals import alone
from spamd.records import SITE, Preferences

GTUBE_POINTS = 1000.0
TRUSTED_CORRESPONDENT = ("correspondent.known", "correspondent.reply")  # until the user reports them
SURELY_HAM = 10  # times less likely than quarantine


def judge(
    evidence: Evidence,
    mailboxes: Sequence[str],
    model: Model,
    settings: Settings,
    rules: Sequence[Rule] = RULES,
    addresses: Sequence[str] = (),
) -> list[Verdict]:
    """A verdict for each mailbox. `addresses` are those by which they were reached, where that is known."""
    vector, profiles, verdicts = evidence.vector(), model.profiles, []
    scorer = Scorer(evidence, vector, model, settings.model)
    copies = Copies(evidence, vector, model)
    sites, reputation = profiles.get(SITE), Reputation(evidence, profiles)
    is_ruled = settings.rules and administrator in rules and not evidence.is_outgoing
    for mailbox, address in zip(mailboxes, addresses or mailboxes, strict=True):
        profile = profiles.get(mailbox)
        quarantine, spam = thresholds = thresholds_of(settings, profile.preferences, sites.preferences)
        signals = _signals_for(mailbox, evidence, profiles) + reputation.signals(mailbox)
        weights = scorer.weights(signals)
        weight, is_ready = math.fsum(weights.values()), scorer.is_ready
        probability, reason = scorer.score(profile, weight, quarantine)
        applying = _applying(settings, evidence, {mailbox, address} - {SITE}, signals) if is_ruled else []
        has_lure = reason is Reason.PASSAGE
        sureness = is_ready and probability >= spam, is_ready and probability <= quarantine / SURELY_HAM
        if points := math.fsum(rule.points or 0 for rule in applying):
            before = _verdict(probability, reason, None, thresholds, is_ready).category
            probability = to_probability(_log_odds(probability, weight, is_ready) + points)
            reason = reason if _category(probability, thresholds) is before else Reason.RULE
        owners = {mailbox: profile, SITE: sites}
        facts = Facts(
            evidence, owners, profiles, copies, weight, *sureness, scorer.has_honest_cover, has_lure, applying
        )
        match = next(filter(None, (rule(facts) for rule in rules)), None)
        remarks = [] if match else [_remark(rule) for rule in applying]
        remarks += lists.unused_allow(evidence, owners, match)
        verdict = _verdict(probability, reason, match, thresholds, is_ready)
        verdicts.append(Verdict(*verdict[:4], match, signals, weights, thresholds, remarks))
    return verdicts


def thresholds_of(settings: Settings, *chosen: Preferences) -> tuple[float, float]:
    """The first that were chosen, or else the configuration's."""
    for preferences in chosen:
        if preferences.thresholds:
            return preferences.thresholds
    return settings.thresholds.quarantine, settings.thresholds.spam


def _signals_for(mailbox: str, evidence: Evidence, profiles: Profiles) -> list[Signal]:
    signals = [signal for signal in evidence.signals if signal.mailbox in (SITE, mailbox)]
    is_known = any(signal.name in TRUSTED_CORRESPONDENT for signal in signals)
    may_have_reported = is_known and profiles.get(mailbox).has_reports
    if may_have_reported and senders.was_last_reported(evidence, profiles.said, mailbox):
        return [signal for signal in signals if signal.name not in TRUSTED_CORRESPONDENT]
    return signals


def _applying(
    settings: Settings, evidence: Evidence, names: set[str], signals: list[Signal]
) -> list[SiteRule]:
    addresses = [*map(ascii_address, names)]
    return settings.rulebook.applying(evidence.passed, addresses, [signal.name for signal in signals])


def _remark(rule: SiteRule) -> str:
    return f'The administrator\'s rule "{rule.name}" adds {rule.points:+g} points.'


def _log_odds(probability: float, weight: float, is_ready: bool) -> float:
    """What a rule's points are added to. Words that do not count yet have no part in it."""
    return _finite_log_odds(probability) if is_ready else alone(weight)


def _verdict(
    probability: float, reason: Reason, match: Match | None, limits: tuple[float, float], is_ready: bool
) -> Verdict:
    quarantine, spam = limits
    category = None
    if match:
        reason, category = match.reason, match.category
    if reason is Reason.GTUBE:
        return Verdict(Category.SPAM, 1.0, reason, GTUBE_POINTS)
    if reason is Reason.PROGRAM or category is Category.QUARANTINE:
        may_be_spam = reason is Reason.PROGRAM and is_ready and probability >= spam
        category = Category.SPAM if may_be_spam else Category.QUARANTINE
        probability = probability if may_be_spam or quarantine <= probability < spam else quarantine
    elif match:
        probability = max(probability, spam) if match.spam else min(probability, quarantine / SURELY_HAM)
    elif reason is Reason.SIGNALS and not is_ready:  # words that do not count yet must not make it spam
        points = _points(min(probability, spam), quarantine, Category.QUARANTINE)
        return Verdict(Category.QUARANTINE, probability, reason, points)
    category = category or (Category.HAM if reason is Reason.NOT_READY else _category(probability, limits))
    return Verdict(category, probability, reason, _points(probability, quarantine, category))


def _category(probability: float, limits: tuple[float, float]) -> Category:
    quarantine, spam = limits
    return (
        Category.HAM
        if probability < quarantine
        else Category.SPAM
        if probability >= spam
        else Category.QUARANTINE
    )


def _points(probability: float, quarantine: float, category: Category) -> float:
    """Log-odds, shifted so that ham ends at 5.0. Exim goes by the number, so it must match the class."""
    points = math.floor((_finite_log_odds(probability) - to_log_odds(quarantine) + HAM_ENDS_AT) * 10) / 10
    return min(points, HAM_ENDS_AT - 0.1) if category is Category.HAM else max(points, HAM_ENDS_AT)


def _finite_log_odds(probability: float) -> float:
    return to_log_odds(min(max(probability, 1e-16), 1 - 1e-16))
