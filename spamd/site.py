"""What one process has of a site: its settings, its database, and the model that this node keeps of it."""

import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from spamd import SpamdError
from spamd.cache.model_files import Model
from spamd.config import Settings
from spamd.mailboxes import Mailboxes
from spamd.records import Progress
from spamd.store import direct

if TYPE_CHECKING:
    from spamd.store.database import Database

_PROGRESS = f"SELECT {', '.join(Progress._fields)} FROM progress"


class Site:
    """`may_learn` lets this process be the learner while no other is. The daemon's workers never are."""

    def __init__(self, settings: Settings, *, may_learn: bool = True) -> None:
        self.settings, self.may_learn = settings, may_learn
        self.mailboxes = Mailboxes(settings.users)
        self._model: Model | None = None
        self.ask_again_at = 0.0  # after the database failed, for what can do without it

    @property
    def exists(self) -> bool:
        """False until something is stored. Using the database would make it."""
        return bool(self.settings.database_url) or (self.settings.state_dir / direct.SQLITE_NAME).exists()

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

    def refresh(self) -> Model | None:
        """Finds a new model even if the learner died before it could retire the old one."""
        if self._model is None or not self._model.is_current():
            usable = self._model if self._model and self._model.is_whole() else None
            self._model = Model.current(self.settings.state_dir) or usable
        return self._model

    def query(self, sql: str, values: Mapping[str, object], *, migrate: bool = True) -> direct.Rows:
        """For the few questions that a command which only judges must ask."""
        rows = None if "database" in vars(self) else direct.query(self.settings, sql, values)
        return self.database.query(sql, values, migrate=migrate) if rows is None else rows

    def progress(self) -> Progress:
        return Progress._make(self.query(_PROGRESS, {})[0])

    def is_surely_current(self) -> bool:
        """A quick test of the model. False means that a learner must find out."""
        model = self.refresh()
        if model is None or model.progress != self.progress() or 0 < model.rebuild_at <= time.time():
            return False
        return not model.is_reported_damaged() and model.classifier.is_sound()

    def close(self) -> None:
        """Drops the connections, which a forked process must not share. Using the site opens new ones."""
        if "database" in vars(self):
            self.database.close()
        if self._model:
            self._model.profiles.close()
        self._model = None
