"""The one function that decides what a message is: the rules in their order, then the score."""

import math
from collections.abc import Sequence

from spamd.cache.model_files import Model
from spamd.cache.profiles import Profiles
from spamd.config import Settings
from spamd.config.rules import Rule
from spamd.evidence import Evidence, Signal
from spamd.judging import lists, senders
from spamd.judging.classes import Scale
from spamd.judging.copies import Copies
from spamd.judging.reputation import Reputation
from spamd.judging.rules import RULES, Facts, Step, administrator
from spamd.judging.score import Scorer
from spamd.judging.verdict import Match, Reason, Verdict
from spamd.mail.addresses import ascii_address
from spamd.records import SITE, Preferences

TRUSTED_CORRESPONDENT = {"correspondent.known", "correspondent.reply"}  # until the user reports them


def judge(
    evidence: Evidence,
    mailboxes: Sequence[str],
    model: Model,
    settings: Settings,
    rules: Sequence[Step] = RULES,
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
        thresholds = thresholds_of(settings, profile.preferences, sites.preferences)
        scale = Scale(*thresholds, scorer.is_ready)
        signals = _signals_for(mailbox, evidence, profiles) + reputation.signals(mailbox)
        weights = scorer.weights(signals)
        weight = math.fsum(weights.values())
        verdict = scale.scored(*scorer.score(profile, weight, scale.quarantine))
        facts = Facts(
            evidence=evidence,
            mailbox=mailbox,
            owners={mailbox: profile, SITE: sites},
            has_lists=bool(profile.preferences.lists or sites.preferences.lists),
            profiles=profiles,
            copies=copies,
            weight=weight,
            is_surely_spam=scale.is_surely_spam(verdict.probability),
            is_surely_ham=scale.is_surely_ham(verdict.probability),
            has_honest_cover=scorer.has_honest_cover,
            has_lure=verdict.reason is Reason.PASSAGE,
            applying=_applying(settings, evidence, {mailbox, address} - {SITE}, signals) if is_ruled else (),
        )
        if facts.applying and (points := math.fsum([rule.points or 0 for rule in facts.applying])):
            verdict = scale.with_points(verdict, points, weight)
        if match := _first_match(rules, facts):
            verdict = scale.overruled(verdict, match)
        remarks = [] if match else [*map(_remark, facts.applying)]
        remarks += lists.unused_allow(evidence, facts.owners, match) if facts.has_lists else []
        category, probability, reason, points, *_ = verdict
        verdicts.append(
            Verdict(category, probability, reason, points, match, signals, weights, thresholds, remarks)
        )
    return verdicts


def _first_match(rules: Sequence[Step], facts: Facts) -> Match | None:
    for step in rules:
        if match := step(facts):
            return match
    return None


def thresholds_of(settings: Settings, *chosen: Preferences) -> tuple[float, float]:
    """The first that were chosen, or else the configuration's."""
    for preferences in chosen:
        if preferences.thresholds:
            return preferences.thresholds
    return settings.thresholds.quarantine, settings.thresholds.spam


def _signals_for(mailbox: str, evidence: Evidence, profiles: Profiles) -> list[Signal]:
    signals = [signal for signal in evidence.signals if signal.mailbox in (SITE, mailbox)]
    is_known = not TRUSTED_CORRESPONDENT.isdisjoint(evidence.signal_names)
    may_have_reported = is_known and profiles.get(mailbox).has_reports
    if may_have_reported and senders.was_last_reported(evidence, profiles.said, mailbox):
        return [signal for signal in signals if signal.name not in TRUSTED_CORRESPONDENT]
    return signals


def _applying(settings: Settings, evidence: Evidence, names: set[str], signals: list[Signal]) -> list[Rule]:
    addresses = [*map(ascii_address, names)]
    return settings.rulebook.applying(evidence.passed, addresses, [signal.name for signal in signals])


def _remark(rule: Rule) -> str:
    return f'The administrator\'s rule "{rule.name}" adds {rule.points:+g} points.'
