"""One replay as one HTML page that needs no other file, script or network."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from spamd import SpamdError, __version__
from spamd.evaluation import plots, summary, vectors
from spamd.evaluation.summary import Run, Table
from spamd.judging.verdict import Category
from spamd.mail.text import printable
from spamd.templating import templates_in

WORST = 10  # mistakes of each kind


class Panel(NamedTuple):
    title: str
    caption: str
    image: str = ""  # a data URL; without one, the caption says why
    wide: bool = False


def render(run: Run, tables: Sequence[Table]) -> str:
    pages = templates_in(Path(__file__).parent)
    pages.filters |= {"printable": printable, "interval": summary.show_interval}
    return pages.get_template("report.html").render(
        run=run,
        description=summary.describe_run(run),
        tables=tables,
        panels=list(_panels(run)),
        projections=_projections(run),
        mistakes={"Ham that was flagged": _worst(run, False), "Spam that was missed": _worst(run, True)},
        version=__version__,
    )


def _worst(run: Run, spam: bool) -> list[tuple[Any, Any]]:
    wrong = [
        (sample, one.verdict)
        for sample, one in run.counted
        if one.spam == spam == (one.verdict.category is Category.HAM)
    ]
    return sorted(wrong, key=lambda pair: pair[1].probability, reverse=not spam)[:WORST]


def _panels(run: Run) -> Iterator[Panel]:
    title = "One error against the other (ROC)"
    if run.errors.ham_not_ham.of and run.errors.spam_called_ham.of:
        caption = "Each point is a threshold; lower left is better. A rate of zero is drawn on the edge."
        yield Panel(title, caption, _draw(plots.roc, run))
    else:
        yield Panel(title, "This needs both ham and spam.")
    caption = "The errors in each stretch of the replay."
    yield Panel("Learning curve", caption, _draw(plots.learning_curve, run))
    yield Panel(
        "Scores against the thresholds",
        "Ham to the right of the dashed line was flagged, and spam to its left was missed.",
        _draw(plots.score_distribution, run, width=10.4, height=3.1),
        wide=True,
    )


def _projections(run: Run) -> list[Panel]:
    try:
        split = vectors.split_by_date(run.samples)
        points, truth = vectors.reduced(split.counts()), split.truth
    except SpamdError as error:
        return [Panel("PCA and LDA", f"Not drawn: {error}.", wide=True)]
    principal = points.through(PCA(2, random_state=0)).newer
    # Shrinkage keeps it defined when a class has few messages, or only identical ones.
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01).fit(points.older, truth.older)
    discriminant = np.column_stack((lda.decision_function(points.newer), principal[:, 0]))
    return [
        Panel(
            "PCA",
            "The two directions in which the mail varies most. They know nothing of the labels.",
            _draw(plots.scatter, principal, truth.newer, ("First component", "Second component")),
        ),
        Panel(
            "LDA",
            "The one direction that best parts the classes, with PCA's first to spread the points.",
            _draw(plots.scatter, discriminant, truth.newer, ("Discriminant", "First component")),
        ),
    ]


def _draw(plot: Callable[..., None], *data: Any, width: float = 5.0, height: float = 3.7) -> str:
    with matplotlib.rc_context(plots.STYLE):
        figure, image = Figure((width, height), layout="constrained"), io.BytesIO()
        plot(figure.subplots(), *data)
        figure.savefig(image, format="svg", dpi=200, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
