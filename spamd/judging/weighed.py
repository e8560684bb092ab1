"""A verdict's signals, as people are shown them."""

from typing import NamedTuple

from spamd.judging.verdict import Verdict
from spamd.site import Site


class Weighed(NamedTuple):
    name: str
    detail: str
    weight: float  # in log-odds; positive speaks for spam


def weighed(verdict: Verdict, site: Site) -> list[Weighed]:
    """The weightiest first. A name that is repeated counts once."""
    weights, shown, seen = site.model.classifier.signals, [], set()
    for signal in verdict.signals:
        is_counted = signal.name not in seen and site.settings.model.kind != "bayes"
        shown.append(
            Weighed(signal.name, signal.detail, round(weights.of(signal.name), 2) if is_counted else 0.0)
        )
        seen.add(signal.name)
    return sorted(shown, key=lambda one: -abs(one.weight))
