"""Draws docs/images/accuracy.png, the ROC of each corpus: python -m bench.accuracy_plot"""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from spamd.config import Settings
from spamd.evaluation import WARM_UP, plots
from spamd.evaluation.replay import Mail, replay
from spamd.sources.files import read_index
from tests.support import corpus, evidence_of

COLOURS = {"spamassassin": plots.INK, "enron1": plots.HAM, "enron3": plots.SPAM, "enron5": "#2f9e6e"}
IMAGE = Path(__file__).parent.parent / "docs/images/accuracy.png"


def main() -> None:
    with matplotlib.rc_context(plots.STYLE):
        figure = Figure((5.2, 3.6), layout="constrained")
        axes = figure.subplots()
        for name, colour in COLOURS.items():
            entries = read_index(corpus(name) / "index", any_text=True)
            mail = (Mail(spam, evidence_of(stored.read())) for spam, stored in entries)
            plots.roc_line(axes, list(replay(mail, Settings()))[WARM_UP:], colour, name)
        axes.set(xlim=(0.01, 20), ylim=(0.02, 50))
        axes.set_title(f"Full feedback, after the first {WARM_UP:,} messages", fontsize=10)
        axes.legend()
        IMAGE.parent.mkdir(exist_ok=True)
        figure.savefig(IMAGE, dpi=130)


if __name__ == "__main__":
    main()
