"""One process's hold on a site: its settings, its database, and the model that this machine keeps of it."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from spamd import SpamdError
from spamd.cache.model_files import Model
from spamd.config import Settings
from spamd.files import make_state_dir
from spamd.judging.judge import Case
from spamd.mail.message import Message
from spamd.mailboxes import Mailboxes
from spamd.store.direct import glance
from spamd.store.records import Progress

if TYPE_CHECKING:
    from spamd.store.database import Database

PATIENCE_SECONDS = 1.0  # how long a report waits to be applied, once it is committed
STALLED_SECONDS = 60.0


class Site:
    """`may_learn` lets this process be the learner while no other is. The daemon's workers never are."""

    def __init__(self, settings: Settings, *, may_learn: bool = True) -> None:
        make_state_dir(settings.state_dir)
        self.settings = settings
        self.mailboxes = Mailboxes(settings.users)
        self._may_learn = may_learn
        self._model: Model | None = None

    @cached_property
    def database(self) -> "Database":
        from spamd.store.database import Database  # slow to import, and judging does not need it

        return Database(self.settings)

    @property
    def model(self) -> Model:
        if self._model is None or self._model.retired:
            self._model = Model.current(self.settings.state_dir) or self._model
        if self._model is None:
            raise SpamdError(f"there is no model in {self.settings.state_dir} yet")
        return self._model

    def refresh(self) -> None:
        """Finds a new model even if the learner died before it could retire the old one."""
        if self._model is None or not self._model.is_current():
            usable = self._model if self._model and self._model.is_whole() else None
            self._model = Model.current(self.settings.state_dir) or usable

    def case(self, message: Message, envelope_sender: str = "") -> Case:
        return Case(message, self.model, self.settings, envelope_sender)

    def progress(self) -> Progress:
        from spamd.store import labels

        return labels.read_progress(self.database)

    def is_surely_current(self) -> bool:
        """A quick test, for commands that only judge. False means that `catch_up` must find out."""
        self.refresh()
        if self._model is None or self._model.progress != glance(self.settings):
            return False
        return not self._model.has_complaint() and self._model.classifier.is_sound()

    def catch_up(
        self,
        *,
        patience: float | None = PATIENCE_SECONDS,
        rebuilt: bool = False,
        on_progress: Callable[[int], None] = lambda _: None,
    ) -> bool:
        """Returns True once the model holds all that is committed now, or False after `patience`.

        With `patience=None` it waits as long as the learner gets on. `rebuilt` also waits for a retrain.
        """
        from spamd.learning.learner import Learner

        wanted, seen, since = self.progress(), None, time.monotonic()
        while True:
            if self._may_learn and (learner := Learner.acquire(self.settings, self.database)):
                with learner:
                    learner.finish(on_progress)
                self.refresh()
                return True
            self.refresh()
            if self._model and _has_reached(self._model.progress, wanted, rebuilt):
                return True
            if patience is None and self._model and (working_on := self._model.working_on) != seen:
                seen, since = working_on, time.monotonic()
                on_progress(working_on)
            if time.monotonic() - since > (STALLED_SECONDS if patience is None else patience):
                return False
            time.sleep(0.002)

    def close(self) -> None:
        """Drops the connections, which a forked process must not share. Using the node opens new ones."""
        if "database" in vars(self):
            self.database.close()
        if self._model:
            self._model.profiles.close()
        self._model = None


def _has_reached(reached: Progress, wanted: Progress, rebuilt: bool) -> bool:
    counters = ("last_label", "forgettings", "preferences", *(("retrains",) if rebuilt else ()))
    is_as_far = all(getattr(reached, name) >= getattr(wanted, name) for name in counters)
    return reached.site == wanted.site and is_as_far
