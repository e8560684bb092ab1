"""What outranks the score. The first of RULES that matches decides."""

from collections.abc import Callable
from typing import NamedTuple

from spamd.cache.hashes import link_hashes, name_hash
from spamd.cache.profiles import CachedLabel, Profile, Profiles
from spamd.evidence import AUTHENTICATED, GTUBE_FOUND, Evidence
from spamd.judging import senders
from spamd.judging.copies import Copies
from spamd.judging.verdict import Match, Reason
from spamd.mail.addresses import spellings
from spamd.mail.domains import party


class Facts(NamedTuple):
    """What a rule may look at."""

    evidence: Evidence
    owners: dict[str, Profile]  # whose lists and labels count: the mailbox's, then the site's
    profiles: Profiles
    copies: Copies
    weight: float  # of the signals
    is_surely_spam: bool  # by the score
    is_surely_ham: bool
    has_honest_cover: bool  # surely ham, but for the text of its attachments
    has_lure: bool  # one passage decided the score

    @property
    def mailbox(self) -> str:
        return next(iter(self.owners))

    @property
    def is_proven(self) -> bool:
        return AUTHENTICATED in self.evidence.signal_names


Rule = Callable[[Facts], Match | None]


def own_label(facts: Facts) -> Match | None:
    return _labelled(facts, facts.mailbox)


def gtube(facts: Facts) -> Match | None:
    return Match(True, Reason.GTUBE) if GTUBE_FOUND in facts.evidence.signal_names else None


def listed_sender(facts: Facts) -> Match | None:
    """A block matches From or the envelope's sender; an allow only an authenticated From."""
    evidence = facts.evidence
    for owner, profile in facts.owners.items():
        if not (lists := profile.preferences.lists):
            continue
        for address, may_allow in ((evidence.sender, facts.is_proven), (evidence.envelope.sender, False)):
            for pattern in filter(lists.__contains__, _patterns(address.lower())):
                if not lists[pattern]:
                    return Match(True, Reason.BLOCK_LIST, owner, pattern)
                if may_allow:
                    return Match(False, Reason.ALLOW_LIST, owner, pattern)
    return None


def reports(facts: Facts) -> Match | None:
    """All that follows from the mailbox's labels, and then from the administrator's."""
    for owner, profile in facts.owners.items():
        for rule in _BY_REPORTS if len(profile.labels) else ():
            if match := rule(facts, owner):
                return match
    return None


RULES: tuple[Rule, ...] = (own_label, gtube, listed_sender, reports)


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
    if not _could_differ_from_score(facts):
        return None
    for label, similarity in facts.copies.of(owner):
        if _covers(label, facts):
            return Match(bool(label.spam), Reason.NEAR_COPY, owner, "", label.id, similarity)
    return None


def _trusted_sender(facts: Facts, owner: str) -> Match | None:
    for sender in senders.address_of(facts.evidence) if facts.owners[owner].has_reports else ():
        if found := senders.grounds(facts.profiles.said.of_sender(sender.key, owner), is_mailing=False):
            return Match(False, Reason.TRUSTED_SENDER, owner, sender.name, found[0].label)
    return None


_BY_REPORTS = (_sites_label, _stopped_sender, _reported_file, _near_copy, _trusted_sender)


def _patterns(address: str) -> list[str]:
    """What a list may hold for this address, from the most particular: itself, its domain, and above."""
    patterns = []
    for spelling in spellings(address):
        names = spelling.rpartition("@")[2].split(".")
        patterns += [spelling, *(".".join(names[start:]) for start in range(len(names)))]
    return patterns


def _could_differ_from_score(facts: Facts) -> bool:
    """Bulk training that could only confirm a sure score is not worth comparing."""
    return any(
        not (one.bulk and (facts.is_surely_spam if one.spam else facts.is_surely_ham))
        for owner in facts.owners
        for one in facts.copies.candidates(owner)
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
