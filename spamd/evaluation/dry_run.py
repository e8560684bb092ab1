"""What a rebuild would change. It builds a model in a scratch folder, and only reads the site's state."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from spamd.cache.model_files import Model
from spamd.config import Settings
from spamd.evaluation.samples import is_readable, message_of
from spamd.judging.judge import Case
from spamd.judging.verdict import Category
from spamd.learning.learner import Learner
from spamd.store import labels
from spamd.store.database import Database
from spamd.store.records import Label


class Rejudged(NamedTuple):
    label: Label
    now: Category
    rebuilt: Category

    def agrees(self, category: Category) -> bool:
        return self.label.spam == (category is not Category.HAM)


class _ByScoreAlone(Case):
    """A labelled message is a near-copy of its own label, which would hide every difference."""

    def ruling(self, *_: object, **__: object) -> None:
        return None


def recent_labels(database: Database, limit: int) -> list[Label]:
    return list(filter(is_readable, labels.newest(database, labels.Selection(), limit)))


def rejudge(
    recent: Sequence[Label], settings: Settings, database: Database, on_progress: Callable[[int], None]
) -> list[Rejudged]:
    def categories(model: Model) -> list[Category]:
        return [
            _ByScoreAlone(message_of(label, settings), model, settings).judge(label.mailbox).category
            for label in recent
        ]

    now = [Category.HAM] * len(recent)  # with no model, mail passes
    if in_use := Model.current(settings.state_dir):
        now = categories(in_use)
        in_use.profiles.close()
    with tempfile.TemporaryDirectory(prefix="spamd-") as folder:
        learner = Learner.acquire(settings.model_copy(update={"state_dir": Path(folder)}), database)
        assert learner
        with learner:
            learner.finish(on_progress)
            return list(map(Rejudged, recent, now, categories(learner.model)))
