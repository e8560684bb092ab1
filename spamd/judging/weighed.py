"""A verdict's signals, as people are shown them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from spamd.evidence import Signal
from spamd.judging.verdict import Verdict


class Weighed(NamedTuple):
    name: str
    detail: str
    weight: float  # in log-odds; positive speaks for spam


def weighed(verdict: Verdict) -> list[Weighed]:
    return weigh(verdict.signals, verdict.weights)


def weigh(signals: Iterable[Signal], weights: Mapping[str, float]) -> list[Weighed]:
    """The weightiest first. A name that is repeated counts once."""
    left = dict(weights)
    shown = [Weighed(one.name, one.detail, round(left.pop(one.name, 0.0), 2)) for one in signals]
    return sorted(shown, key=lambda one: -abs(one.weight))
