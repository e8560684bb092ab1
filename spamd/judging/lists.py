"""The lists. A block matches From or the envelope's sender; an allow only an authenticated From."""

from collections.abc import Iterator, Mapping

from spamd.cache.profiles import Profile
from spamd.evidence import AUTHENTICATED, INDIRECT, UNAUTHENTICATED, Evidence
from spamd.judging.grounds import whose
from spamd.judging.verdict import Match, Reason
from spamd.mail.addresses import spellings


def listed(evidence: Evidence, owners: Mapping[str, Profile]) -> Match | None:
    entries = _entries(evidence, owners)
    return next((match for match, is_of_from in entries if not _obstacle(match, is_of_from, evidence)), None)


def unused_allow(evidence: Evidence, owners: Mapping[str, Profile], decider: Match | None) -> list[str]:
    """A sentence on the allow entry that names this sender, if that is not what decided."""
    if not (decider and decider.reason is Reason.ALLOW_LIST):
        for match, is_of_from in _entries(evidence, owners):
            if not match.spam:
                why = _obstacle(match, is_of_from, evidence) or "what decided comes first"
                return [f"{match.pattern} is on {whose(match.owner)} allow list, but {why}."]
    return []


def _entries(evidence: Evidence, owners: Mapping[str, Profile]) -> Iterator[tuple[Match, bool]]:
    """Each entry that names the sender, the first in rank first; and whether it names the one in From."""
    for owner, profile in owners.items():
        if lists := profile.preferences.lists:
            for address, is_of_from in ((evidence.sender, True), (evidence.envelope.sender, False)):
                for pattern in filter(lists.__contains__, _patterns(address.lower())):
                    reason = Reason.ALLOW_LIST if lists[pattern] else Reason.BLOCK_LIST
                    yield Match(not lists[pattern], reason, owner, pattern), is_of_from


def _obstacle(entry: Match, is_of_from: bool, evidence: Evidence) -> str:
    if entry.spam:
        return ""
    if not is_of_from:
        return "it names only the envelope's sender, and allowing goes by the address in From"
    names = evidence.signal_names
    if AUTHENTICATED in names:
        return ""
    if INDIRECT in names:
        return "this message came through a list or a forwarder, and nothing proves who wrote it"
    if UNAUTHENTICATED in names:
        return "neither SPF nor DKIM proves that this message is from there"
    return "this message is not authenticated: SPF and DKIM were not checked, or gave no answer"


def _patterns(address: str) -> list[str]:
    """What a list may hold for this address, from the most particular: itself, its domain, and above."""
    patterns = []
    for spelling in spellings(address):
        names = spelling.rpartition("@")[2].split(".")
        patterns += [spelling, *(".".join(names[start:]) for start in range(len(names)))]
    return patterns
