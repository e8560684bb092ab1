"""What spamd concludes about a message, and what it then does."""

from enum import StrEnum
from typing import NamedTuple

HAM_ENDS_AT = 5.0  # in points, as in SpamAssassin


class Category(StrEnum):
    HAM = "ham"
    QUARANTINE = "quarantine"
    SPAM = "spam"


class Reason(StrEnum):
    """The rule that decided, in the order in which the rules are tried."""

    GTUBE = "gtube"
    BLOCK_LIST = "block-list"
    ALLOW_LIST = "allow-list"
    NEAR_COPY = "near-copy"
    GENUINE = "genuine"  # the real thing, of which a forgery was reported
    NOT_READY = "not-ready"
    MODEL = "model"
    NEIGHBOURS = "neighbours"
    SHARED = "shared"  # one copy for several recipients, whose own reasons stay private
    RELEASED = "released"  # from the quarantine
    ERROR = "error"  # spamd itself failed, and the message passes unfiltered


class Action(StrEnum):
    DELIVER = "deliver"
    TAG = "tag"
    HOLD = "hold"
    REJECT = "reject"


class Verdict(NamedTuple):
    category: Category
    probability: float
    reason: Reason
    points: float  # one decimal; below HAM_ENDS_AT for ham, and only for ham
