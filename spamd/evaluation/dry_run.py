"""What a rebuild would change. It builds a model in a scratch folder, and only reads the site's state."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from spamd.cache.model_files import Model
from spamd.evidence import Evidence
from spamd.judging.judge import judge
from spamd.judging.rules import gtube
from spamd.judging.verdict import Category
from spamd.learning.learner import Learner
from spamd.records import Label
from spamd.site import Site


class Rejudged(NamedTuple):
    label: Label
    now: Category
    rebuilt: Category

    def agrees(self, category: Category) -> bool:
        return self.label.spam == (category is not Category.HAM)


def rejudge(recent: Sequence[Label], site: Site, on_progress: Callable[[int], None]) -> list[Rejudged]:
    def categories(model: Model) -> list[Category]:
        # By score alone: a message is a near-copy of its own label, which would hide every difference.
        return [
            judge(Evidence.unpack(label.content), [label.mailbox], model, site.settings, [gtube])[0].category
            for label in recent
        ]

    in_use = site.refresh()
    now = categories(in_use) if in_use else [Category.HAM] * len(recent)  # with no model, mail passes
    with tempfile.TemporaryDirectory(prefix="spamd-") as folder:
        scratch = Site(site.settings.model_copy(update={"state_dir": Path(folder)}))
        scratch.database = site.database
        learner = Learner.acquire(scratch)
        assert learner
        with learner:
            learner.finish(on_progress)
            return list(map(Rejudged, recent, now, categories(learner.model)))
