"""The report's figures. Each function draws on the axes that it is given."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.metrics import roc_curve

from spamd.evaluation import measures
from spamd.evaluation.replay import Judged
from spamd.evaluation.summary import Run

HAM, SPAM, INK, FAINT = "#2b6cb0", "#d9631e", "#1f2933", "#d9dee5"
CLASSES = ((False, "ham", HAM), (True, "spam", SPAM))
STYLE: Any = {
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": "#9aa5b1",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
}
_PERCENT = FuncFormatter(lambda value, _: f"{value:g}%")
_STRETCHES = 12
_WIDEST_LOG_ODDS = 20


def roc_line(axes: Axes, judged: Sequence[Judged], colour: str, name: str = "") -> None:
    """Both errors on log axes, where a good filter's curve is not squeezed into a corner."""
    truth, scores = measures.truth_and_scores(judged)
    flagged, caught, _ = roc_curve(truth, scores)
    axes.loglog(100 * flagged, 100 * (1 - caught), color=colour, label=name, linewidth=1.6)
    axes.set(xlabel="Ham flagged", ylabel="Spam missed", xlim=(0.01, 100), ylim=(0.01, 100))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_PERCENT)
        axis.set_minor_formatter(NullFormatter())


def roc(axes: Axes, run: Run) -> None:
    judged = run.judged[run.first_counted :]
    roc_line(axes, judged, INK)
    for (name, threshold), marker in zip(run.thresholds, "os", strict=False):
        cut = measures.cut_at(judged, threshold)
        at = max(cut.ham_flagged.percent, 0.01), max(cut.spam_missed.percent, 0.01)
        axes.plot(*at, marker, color=SPAM, clip_on=False, label=f"{name} threshold, {threshold}")
    axes.legend(loc="upper right")


def learning_curve(axes: Axes, run: Run) -> None:
    ends = np.unique(np.linspace(0, len(run.judged), _STRETCHES + 1).astype(int)).tolist()
    stretches = [measures.errors(run.judged[start:end]) for start, end in pairwise(ends)]
    for name, colour, rates in (
        ("spam missed", SPAM, [errors.spam_called_ham for errors in stretches]),
        ("ham flagged", HAM, [errors.ham_not_ham for errors in stretches]),
    ):
        percents = [rate.percent if rate.of else np.nan for rate in rates]
        axes.plot(ends[1:], percents, "o-", color=colour, label=name, markersize=3.5, clip_on=False)
    if run.first_counted:
        axes.axvspan(0, run.first_counted, color=FAINT, alpha=0.45, linewidth=0, label="warm-up")
    axes.set_yscale("symlog", linthresh=0.1, linscale=0.4)
    axes.set(xlabel="Messages replayed", xlim=(0, ends[-1]), ylim=(0, 100))
    axes.yaxis.set_major_formatter(_PERCENT)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def score_distribution(axes: Axes, run: Run) -> None:
    def place(probabilities: Sequence[float]) -> NDArray[np.float64]:
        return np.clip(logit(probabilities), -_WIDEST_LOG_ODDS, _WIDEST_LOG_ODDS)

    bins = np.linspace(-_WIDEST_LOG_ODDS, _WIDEST_LOG_ODDS, 81).tolist()
    for spam, name, colour in CLASSES:
        if scores := [one.verdict.probability for _, one in run.counted if one.spam == spam]:
            axes.hist(place(scores), bins, color=colour, alpha=0.7, label=name, log=True)
    for (name, threshold), dashes in zip(run.thresholds, ("--", "-"), strict=False):
        axes.axvline(
            place([threshold])[0], color=INK, linestyle=dashes, linewidth=1, label=f"{name} threshold"
        )
    ticks = [0.0000001, 0.0001, 0.01, 0.5, 0.99, 0.9999, 0.9999999]
    axes.set_xticks(place(ticks), [np.format_float_positional(tick) for tick in ticks])
    axes.set(xlabel="Probability of spam", ylabel="Messages")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)


def scatter(
    axes: Axes, points: NDArray[np.float64], truth: NDArray[np.bool_], names: tuple[str, str]
) -> None:
    for spam, name, colour in CLASSES:
        axes.plot(*points[truth == spam].T, ".", color=colour, markersize=3.5, alpha=0.5, label=name)
    for line in axes.lines:
        line.set(rasterized=True, markeredgewidth=0)  # thousands of SVG circles would slow the page
    axes.set(xlabel=names[0], ylabel=names[1], xticks=[], yticks=[])
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, markerscale=3)
