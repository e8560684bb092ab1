"""The database's rows, as the rest of spamd passes them around."""

import logging
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Self

from spamd.evidence import Evidence

SITE = ""  # the mailbox of the administrator's labels, lists and thresholds
BAND_EDGES = (1e-4, 1e-3, 0.01, 0.05, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999, 0.9999)


class Source(StrEnum):
    """How a label came to be."""

    TRAIN = "train"
    MARK = "mark"
    TELL = "tell"
    WEB = "web"
    API = "api"
    RELEASE = "release"
    FORWARD = "forward"  # to a report address
    ADMIN = "admin"  # the administrator settled this mailbox's held mail
    CAMPAIGN = "campaign"  # the same, for a further copy in one click: the site learns only from the first
    SETTLED = "settled"  # nobody said so: it was delivered as ham and drew no report


class Label(NamedTuple):
    id: int  # 0 until it is stored
    mailbox: str
    identity: str
    spam: bool
    source: str
    created: float
    sender: str
    subject: str
    content: bytes  # packed evidence; for settled mail, only its vector
    disputed: bool = False  # a user's report, when the site's model was sure of the opposite

    @classmethod
    def of(cls, evidence: Evidence, mailbox: str, spam: bool, source: Source, created: float) -> Self:
        about = evidence.sender, evidence.subject, evidence.pack()
        return cls(0, mailbox, evidence.identity, spam, source.value, created, *about)

    def evidence(self) -> Evidence | None:
        """None for settled mail, and for a damaged row, which must not stop the work on the others."""
        try:
            return None if self.source == Source.SETTLED else Evidence.unpack(self.content)
        except Exception as error:
            logging.getLogger("spamd").error("label %d cannot be read, and is left out: %s", self.id, error)
            return None


class Selection(NamedTuple):
    """Which labels; what is None does not narrow the choice."""

    mailbox: str | None = None
    identities: Sequence[str] | None = None
    ids: Sequence[int] | None = None
    source: str | None = None
    since: float | None = None
    until: float | None = None
    before_id: int | None = None
    sources: Sequence[str] | None = None  # any of them
    spam: bool | None = None
    disputed: bool | None = None


class Progress(NamedTuple):
    """The counters of the `progress` table, or how far a model has followed them."""

    site: int
    last_label: int
    removals: int
    forgettings: int
    retrains: int
    preferences: int
    correspondents: int


class Preferences(NamedTuple):
    """What one mailbox, or the site, has chosen."""

    lists: dict[str, bool]  # address or domain: True allows it, False blocks it
    thresholds: tuple[float, float] | None  # quarantine, spam


class Unreported(NamedTuple):
    mailbox: str
    identity: str
    created: float
    sender_hash: int
    vector: bytes


class Correspondence(NamedTuple):
    """One thing that the site's own mail has shown, such as an address that a mailbox writes to."""

    key: int  # a keyed hash, so that no address or name is kept
    mailbox: str  # who last showed it
    since: float
    expires: float


class Burst(NamedTuple):
    """Outgoing mail of one account that looked like spam."""

    mailbox: str
    messages: int
    recipients: int


class Decision(NamedTuple):
    """What was decided for one recipient, as it was decided then."""

    scan_id: str
    created: float
    mailbox: str
    sender: str
    subject: str
    message_id: str
    queue_id: str
    verdict: str
    probability: float
    reason: str
    action: str
    identity: str = ""
    arrival: str = ""  # JSON: the envelope and the signals, for a later report of the message
    recipient: str = ""  # the address that it was sent to, if that is not the mailbox's name
    sender_name: str = ""  # the display name in From
    grounds: str = ""  # JSON: the rule, thresholds and weights that it rested on
    rival: str = ""  # "spam", "ham" or "unmarked", by the other filter; empty if there was none


class Held(NamedTuple):
    """One recipient's claim on a held message."""

    id: int  # 0 until it is stored
    scan_id: str
    created: float
    mailbox: str
    identity: str
    envelope: str
    sender: str
    subject: str
    verdict: str
    probability: float
    reason: str
    points: float
    told: bool = False
    claimed_until: float = 0.0
    sender_name: str = ""  # the display name in From
    campaign: str = ""  # the same for all its near-copies; empty until it is known
    authenticated: bool = False  # the domain in From answers for it
    hidden: bool = False  # as spam, or deleted; it can be brought back until it expires
    refusals: int = 0  # by the next hop, which do not include finding it down
    retry_at: float = 0.0  # expiry leaves it alone until then
    refusal: str = ""  # why it was last not delivered
    digest_refusal: str = ""  # why the last digest that listed it was not delivered


class Fate(StrEnum):
    """What became of a held message."""

    HELD = "held"  # nothing yet
    RELEASED = "released"
    SPAM = "spam"  # hidden, and reported
    DELETED = "deleted"  # hidden
    RESTORED = "restored"  # brought back, and so held again
    EXPIRED = "expired"  # and delivered, tagged
    JUNK = "junk"  # the same, by a command
    REDIRECTED = "redirected"  # the same, to another address


class Actor(StrEnum):
    """Who settled a held message."""

    USER = "user"
    ADMIN = "admin"  # on the pages, or by the API
    COMMAND = "command"
    EXPIRY = "expiry"


class Step(NamedTuple):
    """One thing that was done to a claim on a held message."""

    held_id: int
    scan_id: str
    mailbox: str
    recipient: str  # as in its decision
    fate: str
    actor: str
    created: float
    deed: str  # the same for all that one click or command did
    label: int = 0  # the id of the label that it gave, if any
    earlier: str = ""  # JSON: the label that this one replaced


class Tally(NamedTuple):
    """A number of decisions."""

    day: int  # since 1970, in UTC
    verdict: str
    band: int  # how many of BAND_EDGES the probability reaches
    number: int
