"""A past verdict, as it was made: from its decision alone, and not from today's model or rules."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from spamd.evidence import read_arrival
from spamd.judging.grounds import Grounds, reason_in_words
from spamd.judging.verdict import Reason
from spamd.judging.weighed import Weighed, weigh
from spamd.mail.envelope import Envelope
from spamd.records import Decision


class Past(NamedTuple):
    sentences: Sequence[str]  # what decided, first
    thresholds: Sequence[float]  # none if the decision is older than their keeping
    signals: list[Weighed]
    envelope: Envelope  # its sender, client and HELO


def as_it_was(decision: Decision) -> Past:
    grounds = Grounds.unpack(decision.grounds)
    envelope, signals = read_arrival(json.loads(decision.arrival)) if decision.arrival else (Envelope(), [])
    sentences = grounds.sentences or [reason_in_words(Reason(decision.reason))]
    return Past(sentences, grounds.thresholds, weigh(signals, grounds.weights), envelope)
