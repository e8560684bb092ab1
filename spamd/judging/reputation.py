"""What the site's labels say of a message's domain and network.

It changes with every label, so it is looked up when a message is judged, and not by a check.
"""

from spamd.cache.hashes import name_hash
from spamd.cache.profiles import Profiles
from spamd.evidence import AUTHENTICATED, REPUTATION, Evidence, Signal
from spamd.mail.domains import party
from spamd.mail.networks import network_of
from spamd.records import SITE

USERS_VOTE = 0.7  # a user has one vote for the site, and each of the administrator's labels has a whole one
GOOD_VOTES, BAD_VOTES = 1, 2
MAJORITY = 9  # times the other class's votes

_DETAILS = {True: "Earlier mail from {} was spam.", False: "Earlier mail from {} was wanted."}


class Reputation:
    def __init__(self, evidence: Evidence, profiles: Profiles) -> None:
        self._table, self._sources = profiles.reputations, {}
        if AUTHENTICATED in evidence.signal_names:
            self._sources["domain"] = party(evidence.sender)
        if network := network_of(evidence.envelope.client):
            self._sources["network"] = network

    def signals(self, mailbox: str) -> list[Signal]:
        """By the mailbox's own ham, or else by the site's labels. One user's dislike harms no other mail."""
        signals = []
        for kind, source in self._sources.items():
            own, sites = _key(mailbox, source), _key(SITE, source)
            found = self._table.get([own, sites])
            ham, spam = found[own] if own in found and found[own][0] else found.get(sites, (0, 0))
            is_bad = spam >= max(BAD_VOTES, MAJORITY * ham)
            if is_bad or ham >= max(GOOD_VOTES, MAJORITY * spam):
                name = f"{REPUTATION}.{kind}-{'bad' if is_bad else 'good'}"
                signals.append(Signal(name, _DETAILS[is_bad].format(source)))
        return signals

    def learn(self, mailbox: str, *, spam: bool) -> None:
        for source in self._sources.values():
            own = _key(mailbox, source)
            if mailbox != SITE and not self._table.get([own]).get(own, (0, 0))[spam]:
                self._table.add(_key(SITE, source), spam, USERS_VOTE)
            self._table.add(own, spam, 1)

    def unlearn(self, mailbox: str, *, spam: bool) -> None:
        for source in self._sources.values():
            own = _key(mailbox, source)
            if labels := self._table.get([own]).get(own, (0, 0))[spam]:
                self._table.add(own, spam, -1)
            if mailbox != SITE and labels == 1:
                self._table.add(_key(SITE, source), spam, -USERS_VOTE)


def _key(mailbox: str, source: str) -> int:
    return name_hash(f"{mailbox} {source}")
