"""What outranks the score. The first of RULES that matches decides."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spamd.cache.hashes import link_hashes, name_hash
from spamd.cache.profiles import CachedLabel, Profile, Profiles
from spamd.config.rules import Rule
from spamd.evidence import AUTHENTICATED, GTUBE_FOUND, PROGRAM, Evidence
from spamd.judging import lists, senders
from spamd.judging.copies import Copies
from spamd.judging.verdict import Category, Match, Reason
from spamd.mail.domains import party
from spamd.records import SITE


class Facts(NamedTuple):
    """What a rule may look at."""

    evidence: Evidence
    mailbox: str
    owners: dict[str, Profile]  # whose lists and labels count: the mailbox's, then the site's
    has_lists: bool  # any of them
    profiles: Profiles
    copies: Copies
    weight: float  # of the signals
    is_surely_spam: bool  # by the score
    is_surely_ham: bool
    has_honest_cover: bool  # surely ham, but for the text of its attachments
    has_lure: bool  # one passage decided the score
    applying: Sequence[Rule]  # the administrator's rules whose conditions hold

    @property
    def is_proven(self) -> bool:
        return AUTHENTICATED in self.evidence.signal_names


Step = Callable[[Facts], Match | None]


def own_label(facts: Facts) -> Match | None:
    return _labelled(facts, facts.mailbox)


def administrator(facts: Facts) -> Match | None:
    for rule in facts.applying:
        if rule.category:
            category = Category(rule.category)
            return Match(category is not Category.HAM, Reason.RULE, SITE, rule.name, category=category)
    return None


def gtube(facts: Facts) -> Match | None:
    return Match(True, Reason.GTUBE) if GTUBE_FOUND in facts.evidence.signal_names else None


def program(facts: Facts) -> Match | None:
    """No trust in a sender lets a program in, since the accounts that send them are stolen ones."""
    if PROGRAM not in (names := facts.evidence.signal_names) or facts.evidence.is_outgoing:
        return None
    found = facts.evidence.signals[names.index(PROGRAM)]
    other = listed_sender(facts) or reports(facts)
    if other and other.spam:
        return other
    return _sites_label(facts, SITE) or Match(True, Reason.PROGRAM, SITE, found.detail)


def listed_sender(facts: Facts) -> Match | None:
    return lists.listed(facts.evidence, facts.owners) if facts.has_lists else None


def reports(facts: Facts) -> Match | None:
    """All that follows from the mailbox's labels, and then from the administrator's."""
    for owner, profile in facts.owners.items():
        for rule in _BY_REPORTS if len(profile.labels) else ():
            if match := rule(facts, owner):
                return match
    return None


RULES: tuple[Step, ...] = (own_label, administrator, gtube, program, listed_sender, reports)


def _labelled(facts: Facts, owner: str) -> Match | None:
    word = len(facts.owners[owner].labels) and facts.profiles.said.of_message(facts.evidence.identity, owner)
    return Match(bool(word.spam), Reason.NEAR_COPY, owner, "", word.label, 1.0) if word else None


def _sites_label(facts: Facts, owner: str) -> Match | None:
    return None if owner == facts.mailbox else _labelled(facts, owner)


def _stopped_sender(facts: Facts, owner: str) -> Match | None:
    for sender in facts.copies.mailings if facts.owners[owner].may_have_stopped else ():
        said = facts.profiles.said.of_sender(sender.key, owner)
        if found := senders.grounds(said, is_mailing=True, is_proven=facts.is_proven):
            return Match(True, Reason.STOPPED_SENDER, owner, sender.name, found[0].label)
    return None


def _reported_file(facts: Facts, owner: str) -> Match | None:
    """The same file, picture or attached text as reported spam, under any cover. It never speaks for ham."""
    profiles = facts.profiles
    for label_id, was_alone in profiles.fingerprints.reports(facts.evidence.excerpt, owner, facts.mailbox):
        # Beside a text of its own, the file may have been borrowed from honest mail.
        label = profiles.label(label_id) if was_alone or not facts.has_honest_cover else None
        if label and _covers(label, facts):
            return Match(True, Reason.NEAR_COPY, owner, "", label_id)
    return None


def _near_copy(facts: Facts, owner: str) -> Match | None:
    """The newest label wins, but not across the line between a real notice and its clone."""
    candidates = facts.copies.candidates(owner, facts.owners[owner])
    if not (candidates and _could_differ_from_score(facts)):
        return None
    for label, similarity in facts.copies.among(candidates):
        if _covers(label, facts):
            return Match(bool(label.spam), Reason.NEAR_COPY, owner, "", label.id, similarity)
    return None


def _trusted_sender(facts: Facts, owner: str) -> Match | None:
    for sender in senders.address_of(facts.evidence) if facts.owners[owner].has_reports else ():
        if found := senders.grounds(facts.profiles.said.of_sender(sender.key, owner), is_mailing=False):
            return Match(False, Reason.TRUSTED_SENDER, owner, sender.name, found[0].label)
    return None


_BY_REPORTS = (_sites_label, _stopped_sender, _reported_file, _near_copy, _trusted_sender)


def _could_differ_from_score(facts: Facts) -> bool:
    """Bulk training that could only confirm a sure score is not worth comparing."""
    return any(
        not (one.bulk and (facts.is_surely_spam if one.spam else facts.is_surely_ham))
        for owner, profile in facts.owners.items()
        for one in facts.copies.candidates(owner, profile)
    )


def _covers(label: CachedLabel, facts: Facts) -> bool:
    if label.spam:
        return not _is_the_original(label, facts)
    same_address = label.sender == name_hash(facts.evidence.sender)
    if label.proven:
        return same_address and facts.is_proven
    if label.is_notice:
        return same_address and set(link_hashes(facts.evidence.excerpt)) <= set(label.link_hashes)
    # A trained notice must not admit its clones, nor rescued mail a lure that it pads.
    return same_address or not (
        label.bulk or facts.weight >= senders.SUSPECT or (facts.has_lure and not label.was_caught)
    )


def _is_the_original(spam: CachedLabel, facts: Facts) -> bool:
    """Whether this is the real notice that the spam imitated. That only leaves it to the other rules."""
    sender = name_hash(party(facts.evidence.sender))
    if not facts.is_proven or (spam.proven and spam.party == sender):
        return False
    if any(_trusted_sender(facts, owner) for owner in facts.owners):
        return True
    links = set(link_hashes(facts.evidence.excerpt))
    lacks_its_link = bool(set(spam.link_hashes) - links - {sender})
    return lacks_its_link and (
        facts.weight <= senders.WELL_KNOWN or (spam.party == sender and sender in links)
    )
