"""Bar charts, laid out in percentages of their box. A template draws them as SVG."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spamd import DAY
from spamd.judging.verdict import Category
from spamd.records import BAND_EDGES, Tally
from spamd.templating import utc

_EDGES = (0.0, *BAND_EDGES, 1.0)


class Bar(NamedTuple):
    column: int
    bottom: float
    height: float
    kind: str
    title: str


class Label(NamedTuple):
    place: float
    text: str


class Chart(NamedTuple):
    columns: int
    bars: list[Bar]
    across: list[Label]
    up: list[Label]
    totals: dict[str, int]  # by kind
    marks: Sequence[Label] = ()  # upright lines


def verdicts(tallies: Sequence[Tally], days: range) -> Chart:
    counts: Counter[tuple[int, str]] = Counter()
    for tally in tallies:
        counts[tally.day, tally.verdict] += tally.number
    return _by_day(counts, list(Category), days)


def reports(by_label: Mapping[tuple[int, bool], int], days: range) -> Chart:
    counts = {(day, "spam" if spam else "ham"): number for (day, spam), number in by_label.items()}
    return _by_day(Counter(counts), ["ham", "spam"], days)


def scores(tallies: Sequence[Tally], thresholds: tuple[float, float]) -> Chart:
    """On a logarithmic scale, or the little mail that lies near the thresholds would not show."""
    counts: Counter[int] = Counter()
    for tally in tallies:
        counts[tally.band] += tally.number
    decades = len(str(max(counts.values(), default=1)))
    bars = []
    for band, number in counts.items():
        low, high = _EDGES[band : band + 2]
        kind = list(Category)[sum((low + high) / 2 >= threshold for threshold in thresholds)]
        height = 100 * (math.log10(number) + 1) / (decades + 1)
        bars.append(Bar(band, 0, height, kind, f"{_percent(low)} to {_percent(high)}: {number:,}"))
    up = [Label(100 * (power + 1) / (decades + 1), _short(10**power)) for power in range(decades + 1)]
    across = [Label(_place(edge), _percent(edge)) for edge in (0.001, 0.1, 0.5, 0.9, 0.99)]
    marks = [Label(_place(at), name) for at, name in zip(thresholds, ("quarantine", "spam"), strict=True)]
    return Chart(len(_EDGES) - 1, bars, across, up, {}, marks)


def _by_day(counts: Counter[tuple[int, str]], kinds: Sequence[str], days: range) -> Chart:
    top = _round_up(max(sum(counts[day, kind] for kind in kinds) for day in days))
    bars, across, step = [], [], -(-len(days) // 4)  # a phone has room for four dates
    for column, day in enumerate(days):
        date, bottom = utc(day * DAY).strftime("%-d %b"), 0.0
        for kind in kinds:
            if number := counts[day, kind]:
                bars.append(Bar(column, bottom, 100 * number / top, kind, f"{date}: {number:,} {kind}"))
                bottom += bars[-1].height
        if (days[-1] - day) % step == min(step // 3, 2):
            across.append(Label(100 * (column + 0.5) / len(days), date))
    up = [Label(50, _short(top // 2)), Label(100, _short(top))]
    totals = {str(kind): sum(counts[day, kind] for day in days) for kind in kinds}
    return Chart(len(days), bars, across, up, totals)


def _round_up(number: int) -> int:
    """To a round and even number."""
    power = 10 ** (len(str(number)) - 1)
    return next(step * power for step in (2, 4, 6, 8, 10) if step * power >= number)


def _place(probability: float) -> float:
    return float(np.interp(probability, _EDGES, np.linspace(0, 100, len(_EDGES))))


def _percent(probability: float) -> str:
    return f"{probability * 100:g}%"


def _short(number: int) -> str:
    return f"{number / 1e6:g}M" if number >= 1e6 else f"{number / 1e3:g}k" if number >= 1e3 else str(number)
