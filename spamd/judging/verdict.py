"""What spamd concludes about a message, and what it then does."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from spamd.evidence import Signal
from spamd.mail.envelope import Recipient
from spamd.records import SITE

HAM_ENDS_AT = 5.0  # in points, as in SpamAssassin


class Category(StrEnum):
    HAM = "ham"
    QUARANTINE = "quarantine"
    SPAM = "spam"


class Reason(StrEnum):
    """The rule that decided, in the order in which the rules are tried."""

    RULE = "rule"  # the administrator's
    GTUBE = "gtube"
    PROGRAM = "program"
    BLOCK_LIST = "block-list"
    ALLOW_LIST = "allow-list"
    STOPPED_SENDER = "stopped-sender"
    NEAR_COPY = "near-copy"  # or the labelled message itself
    TRUSTED_SENDER = "trusted-sender"
    NOT_READY = "not-ready"
    MODEL = "model"
    NEIGHBOURS = "neighbours"
    PASSAGE = "passage"  # a lure among padding
    SIGNALS = "signals"  # the words alone would have put it on the other side
    SHARED = "shared"  # one copy for several recipients, whose own reasons stay private
    RELEASED = "released"  # from the quarantine
    ERROR = "error"  # spamd itself failed, and the message passes unfiltered


class Action(StrEnum):
    DELIVER = "deliver"
    TAG = "tag"
    HOLD = "hold"
    REJECT = "reject"


REASON_IN_WORDS: dict[StrEnum, str] = {
    Reason.RULE: "decided by an administrator's rule",
    Reason.PROGRAM: "a program or script is attached",
    Reason.GTUBE: "holds the spam test string",
    Reason.BLOCK_LIST: "sender is blocked",
    Reason.ALLOW_LIST: "sender is allowed",
    Reason.NEAR_COPY: "much like a reported message",
    Reason.STOPPED_SENDER: "this sender's mailings were reported",
    Reason.TRUSTED_SENDER: "this sender's mail was marked as not spam",
    Reason.NOT_READY: "the filter was still learning",
    Reason.MODEL: "judged by its wording, links and headers",
    Reason.NEIGHBOURS: "judged by its wording, links and headers, and by similar mail",
    Reason.PASSAGE: "judged by one passage, since the rest looks like padding",
    Reason.SIGNALS: "judged by who sent it and how",
    Reason.ERROR: "passed unfiltered after a fault",
}


class Match(NamedTuple):
    """What a rule found."""

    spam: bool
    reason: Reason
    owner: str = SITE  # whose list or label it is
    pattern: str = ""  # the list's entry, the stopped or trusted sender, the rule's name, or the program
    label: int = 0  # the id of the label that this is like
    similarity: float = 0.0
    category: Category | None = None  # where a rule names it


class Verdict(NamedTuple):
    category: Category
    probability: float
    reason: Reason
    points: float  # one decimal; below HAM_ENDS_AT for ham, and only for ham
    match: Match | None = None  # None where the score decided
    signals: Sequence[Signal] = ()  # all that hold for this mailbox
    weights: Mapping[str, float] = {}  # of those, in log-odds
    thresholds: Sequence[float] = ()  # quarantine, spam
    remarks: Sequence[str] = ()  # on rules that added points, and on an allow entry that did not apply


class Outcome(NamedTuple):
    recipient: Recipient
    mailbox: str
    verdict: Verdict
    action: Action
