"""Learning from whole accounts, as often as one likes.

Where a message lies is weaker evidence than a report, so it replaces only what earlier training said.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from spamd.learning import bulk
from spamd.learning.bulk import Sorted
from spamd.learning.identities import Identities
from spamd.site import Site
from spamd.sources.stored import Stored
from spamd.store import training
from spamd.store.labels import Added

# Of one account's messages in a row. Each turn rewrites that mailbox's profile, and over IMAP takes a login.
TURN, IMAP_TURN = 50, 200


class Plan:
    def __init__(self, site: Site) -> None:
        self._site, self._identities = site, Identities(site.settings.state_dir)
        self._new: dict[str, list[list[Sorted]]] = defaultdict(list)  # each mailbox's, by account
        self._known = 0
        self._labels: tuple[str | None, dict[str, bool | None]] = None, {}  # of the mailbox last added
        self._kept: set[int] = set()  # the ham met so far: a copy of it in Junk would flip it on every run

    @property
    def mailboxes(self) -> list[str]:
        return [*self._new]

    def add(self, mailbox: str, folders: Sequence[Sequence[Sorted]]) -> int:
        """Takes in one account, and gives the number of its messages that must be read."""
        if not (mail := bulk.interleave(folders)):
            return 0
        if self._labels[0] != mailbox:
            self._labels = mailbox, training.known(self._site.database, mailbox)
        labels = self._labels[1]
        identities = self._identities.get(source.key for _, source in mail) if labels else {}
        self._kept.update(hash((mailbox, one)) for place, one in identities.items() if not mail[place][0])

        def is_known(place: int, spam: bool) -> bool:
            if (identity := identities.get(place, "")) not in labels:
                return False
            return labels[identity] in (spam, None) or (spam and hash((mailbox, identity)) in self._kept)

        new = [one for place, one in enumerate(mail) if not is_known(place, one[0])]
        self._new[mailbox].append(new)
        self._known += len(mail) - len(new)
        return len(new)

    def carry_out(self, advance: Callable[[int], None]) -> bulk.Trained:
        """The accounts take turns, since the model follows what it learned last."""
        turns = [
            _turns(mailbox, mail) for mailbox, accounts in self._new.items() for mail in accounts if mail
        ]
        self._new.clear()
        mail = [one for turn in bulk.interleave(turns) for one in turn]
        trained = bulk.learn(self._site, mail, self._commit, advance)
        trained.known += self._known
        return trained

    def _commit(self, read: Sequence[bulk.Read]) -> Added:
        self._identities.add((one.key, one.label.identity) for one in read)
        labels = [(hash((one.label.mailbox, one.label.identity)), one.label) for one in read]
        self._kept.update(copy for copy, label in labels if not label.spam)
        agreed = [label for copy, label in labels if not (label.spam and copy in self._kept)]
        return training.add(self._site.database, agreed)


def _turns(mailbox: str, mail: list[Sorted]) -> list[list[bulk.Owned]]:
    size = TURN if isinstance(mail[0][1], Stored) else IMAP_TURN
    return [[(mailbox, *one) for one in mail[at : at + size]] for at in range(0, len(mail), size)]
