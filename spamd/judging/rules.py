"""What outranks the score. The first of RULES that matches decides."""

from collections.abc import Callable
from typing import NamedTuple

from spamd.cache.profiles import CachedLabel, Profile, Profiles, name_hash
from spamd.evidence import AUTHENTICATED, GTUBE_FOUND, Evidence
from spamd.judging.copies import Copies
from spamd.judging.verdict import Match, Reason
from spamd.mail.addresses import spellings


class Facts(NamedTuple):
    """What a rule may look at."""

    evidence: Evidence
    owners: dict[str, Profile]  # whose lists and labels count: the mailbox's, then the site's
    profiles: Profiles
    copies: Copies
    is_surely_spam: bool  # by the score
    is_surely_ham: bool
    has_honest_cover: bool  # surely ham, but for the text of its attachments
    has_lure: bool  # one passage decided the score


Rule = Callable[[Facts], Match | None]


def gtube(facts: Facts) -> Match | None:
    return Match(True, Reason.GTUBE) if GTUBE_FOUND in facts.evidence.signal_names else None


def listed_sender(facts: Facts) -> Match | None:
    """A block matches From or the envelope's sender; an allow only an authenticated From."""
    evidence = facts.evidence
    for owner, profile in facts.owners.items():
        if not (lists := profile.preferences.lists):
            continue
        for address, may_allow in (
            (evidence.sender, AUTHENTICATED in evidence.signal_names),
            (evidence.envelope.sender, False),
        ):
            for pattern in filter(lists.__contains__, _patterns(address.lower())):
                if not lists[pattern]:
                    return Match(True, Reason.BLOCK_LIST, owner, pattern)
                if may_allow:
                    return Match(False, Reason.ALLOW_LIST, owner, pattern)
    return None


def reported_file(facts: Facts) -> Match | None:
    """The same file, picture or attached text as reported spam, under any cover. It never speaks for ham."""
    excerpt, profiles = facts.evidence.excerpt, facts.profiles
    if not (excerpt.files or excerpt.pictures):
        return None
    mailbox = next(iter(facts.owners))
    for owner in facts.owners:
        if any(copy.label.identity == facts.evidence.identity for copy in facts.copies.of(owner)):
            return None  # the label on this very message decides
        for label_id, was_alone in profiles.fingerprints.reports(excerpt, owner, mailbox):
            # Beside a text of its own, the file may have been borrowed from honest mail.
            label = profiles.label(label_id) if was_alone or not facts.has_honest_cover else None
            if label and _covers(label, facts):
                return Match(True, Reason.NEAR_COPY, owner, "", label_id)
    return None


def near_copy(facts: Facts) -> Match | None:
    """The newest label wins, but not across the line between a real notice and its clone."""
    if not _could_differ_from_score(facts):
        return None
    for owner in facts.owners:
        copies = facts.copies.of(owner)
        for label, similarity in copies:
            if _covers(label, facts):
                return Match(bool(label.spam), Reason.NEAR_COPY, owner, "", label.id, similarity)
        for label, similarity in copies:
            # If the model had caught the clone by itself, it is not the label that would junk the real one.
            if label.spam and not label.was_caught:
                return Match(False, Reason.GENUINE, owner, "", label.id, similarity)
    return None


RULES: tuple[Rule, ...] = (gtube, listed_sender, reported_file, near_copy)


def _patterns(address: str) -> list[str]:
    """What a list may hold for this address, from the most particular: itself, its domain, and above."""
    patterns = []
    for spelling in spellings(address):
        names = spelling.rpartition("@")[2].split(".")
        patterns += [spelling, *(".".join(names[start:]) for start in range(len(names)))]
    return patterns


def _could_differ_from_score(facts: Facts) -> bool:
    """Bulk training that could only confirm a sure score is not worth comparing."""
    for owner, profile in facts.owners.items():
        for candidate in facts.copies.candidates(owner, profile):
            if not (candidate.bulk and (facts.is_surely_spam if candidate.spam else facts.is_surely_ham)):
                return True
    return False


def _covers(label: CachedLabel, facts: Facts) -> bool:
    sender, authenticated = name_hash(facts.evidence.sender), AUTHENTICATED in facts.evidence.signal_names
    same_address = label.sender == sender
    if not label.spam and label.authenticated:
        return same_address and authenticated
    if not label.spam:  # a trained notice must not admit its clones, nor rescued mail a lure that it pads
        return same_address or not (label.bulk or (facts.has_lure and not label.was_caught))
    if (
        not authenticated
        or label.identity == facts.evidence.identity
        or (same_address and label.authenticated)
    ):
        return True
    # The spam forged this sender's address, or copied a sender that is known to be good.
    return not (same_address or facts.profiles.has_sent_ham(sender))
