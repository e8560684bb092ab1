"""The rows that the rest of spamd passes around. Loads no database library."""

from enum import StrEnum
from typing import NamedTuple

REVISION = "0001"  # the newest migration; known here so that an up-to-date start need not load Alembic
SQLITE_NAME = "spamd.db"
SITE = ""  # the mailbox of the administrator's labels, lists and thresholds


class Source(StrEnum):
    """How a label came to be."""

    TRAIN = "train"
    MARK = "mark"
    TELL = "tell"
    WEB = "web"
    API = "api"
    RELEASE = "release"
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
    authenticated: bool
    content: bytes


class Progress(NamedTuple):
    """The counters of the `progress` table, or how far a model has followed them."""

    site: int
    last_label: int
    removals: int
    forgettings: int
    retrains: int
    preferences: int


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
