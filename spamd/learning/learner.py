"""Keeps a node's model in step with the database.

One process a node holds the learner's lock: the daemon's learner, or else a command. It follows the
feedback table in commit order. When labels are taken back it builds a new model, a slice at a time
so that fresh reports keep arriving in the old one, and swaps it in when it has caught up.
"""

import logging
import os
import sqlite3
import time
from collections.abc import Callable
from typing import Self

from spamd.cache import model_files
from spamd.cache.model_files import CLOSED, MODEL_FAULTS, OPEN, WRITING, Model
from spamd.config import Settings
from spamd.files import open_private, try_lock
from spamd.learning import teaching
from spamd.model.tokens import Vector
from spamd.store import labels, preferences
from spamd.store.database import Database
from spamd.store.records import Label, Progress

SLICE = 100  # labels between two looks at the database
REST_PER_REBUILD = 4  # times its length, before another that nobody asked for
RETRY_REBUILD_SECONDS = 5

log = logging.getLogger("spamd")


class Learner:
    def __init__(self, settings: Settings, database: Database, lock: int) -> None:
        self._state_dir, self._database, self._lock = settings.state_dir, database, lock
        self._next: Model | None = None
        self._rebuild_started = self._rested_at = self._retry_at = 0.0
        self.prepared: dict[int, Vector] = {}  # by label id, from a caller that has tokenized them already
        model_files.remove_unused(self._state_dir)
        found = Model.current(self._state_dir, writable=True)
        # After a crash the model may hold half a label. It serves until its successor is ready.
        self._in_doubt = found is not None and not found.was_left_in_order()
        if found and found.state != WRITING and not found.classifier.is_sound():
            log.error("the model in %s is damaged; building it again", found.folder)
            found.retire()
            found, self._in_doubt = None, False
        self.model = found or self._start_afresh()
        self.model.state = OPEN if self.model.state == CLOSED else self.model.state
        self._inspected = self.model.changed_at(), self.model.progress

    @classmethod
    def acquire(cls, settings: Settings, database: Database) -> Self | None:
        """None if another process is this node's learner."""
        lock = open_private(settings.state_dir / "learner.lock")
        learner = None
        try:
            if try_lock(lock):
                learner = cls(settings, database, lock)
        finally:
            if learner is None:
                os.close(lock)
        return learner

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandon_rebuild()
        if self.model.is_whole() and self.model.state == OPEN and not self._in_doubt:
            self.model.state = CLOSED
        self.model.profiles.close()
        os.close(self._lock)

    def follow(self) -> bool:
        """Applies a slice of what is new to the model in use; False if there was nothing."""
        self._wanted = wanted = labels.read_progress(self._database)
        if not self.model.is_whole():
            self._discard()
        if not self.model.progress.site:
            self.model.progress = _before_any_label(wanted)
        if not _comes_from(self.model, wanted):
            # The database was restored. The old model serves, unchanged, until the new one is complete.
            self._in_doubt = True
            return self._rebuild(wanted)
        try:
            return self._follow(self.model, wanted)
        except (sqlite3.DatabaseError, IndexError, ValueError) as error:
            if isinstance(error, sqlite3.OperationalError) or not self.model.progress.last_label:
                raise  # a full disk, say, or a fault that a new model would meet too
            self._discard()
            return True

    def step(self, *, hurry: bool = False) -> bool:
        """Does a slice of whatever is due, and says whether there is more."""
        if self.follow():
            return True
        if not (self._next or self._wants_rebuild(self._wanted, hurry)):
            return False
        try:
            return self._rebuild(self._wanted)
        except MODEL_FAULTS as error:
            if hurry:
                raise
            log.error("cannot rebuild the model for now: %s", error)
            self._abandon_rebuild()
            self._retry_at = time.monotonic() + RETRY_REBUILD_SECONDS
            return False

    def finish(self, on_progress: Callable[[int], None] = lambda _: None) -> None:
        while self.step(hurry=True):
            on_progress(self.model.working_on)

    def inspect(self, *, thoroughly: bool) -> None:
        """Notices model files that were deleted or damaged while in use."""
        (changed_at, progress), self._inspected = (
            self._inspected,
            (self.model.changed_at(), self.model.progress),
        )
        thoroughly |= changed_at != self._inspected[0] and progress == self.model.progress  # and not by us
        if not self.model.is_whole() or (
            thoroughly and not self._in_doubt and not self.model.classifier.is_sound()
        ):
            self._discard()
        elif not self.model.is_current() or self.model.has_complaint():
            self._in_doubt = True  # what is mapped still works, so it can wait

    def _discard(self) -> None:
        log.error("the model in %s is damaged; building it again", self.model.folder)
        self._abandon_rebuild()
        self._in_doubt = True  # so that it is not closed as sound if no new one can be made
        old, self.model = self.model, self._start_afresh()
        self._in_doubt = False
        old.retire()

    def _rebuild(self, wanted: Progress) -> bool:
        """One slice of it, or the swap."""
        if self._next is None or not _comes_from(self._next, wanted):
            self._abandon_rebuild()
            self._rebuild_started = time.monotonic()
            self._next = Model.create(self._state_dir)
            self._next.progress = _before_any_label(wanted)
        if not self._follow(self._next, wanted):
            self._swap(self._next)
        return True

    def _abandon_rebuild(self) -> None:
        if self._next:
            self._next.retire()
        self._next = None

    def _start_afresh(self) -> Model:
        model = Model.create(self._state_dir)
        model.state = OPEN
        model.make_current()
        model_files.remove_unused(self._state_dir)
        return model

    def _wants_rebuild(self, wanted: Progress, hurry: bool) -> bool:
        reached = self.model.progress
        if reached.retrains != wanted.retrains:
            return hurry or time.monotonic() >= self._retry_at
        is_stale = self._in_doubt or reached.removals != wanted.removals
        return is_stale and (hurry or time.monotonic() >= max(self._rested_at, self._retry_at))

    def _follow(self, model: Model, wanted: Progress) -> bool:
        """Applies one slice of changes; False if there were none."""
        reached = model.progress
        if reached.preferences != wanted.preferences:
            with model.profiles.editing():
                model.profiles.set_preferences(preferences.everyones(self._database))
            model.progress = reached._replace(preferences=wanted.preferences)
        elif reached.forgettings != wanted.forgettings:
            with model.profiles.editing():
                model.profiles.keep_only(labels.all_ids(self._database))
            model.progress = reached._replace(forgettings=wanted.forgettings)
        elif reached.last_label >= wanted.last_label:
            return False
        elif batch := labels.after(self._database, reached.last_label, SLICE):
            # A slice that fails halfway is taught again, which on a full disk would go on for ever.
            model_files.require_room(self._state_dir)
            vectors = [self.prepared.pop(label.id, None) or _vector_of(label) for label in batch]
            teaching.teach(model, batch, vectors)
            self.model.working_on = batch[-1].id
        else:
            model.progress = reached._replace(last_label=wanted.last_label)
        return True

    def _swap(self, new: Model) -> None:
        new.state = OPEN
        new.make_current()
        self.model.retire()
        self.model, self._next, self._in_doubt = new, None, False
        seconds = time.monotonic() - self._rebuild_started
        self._rested_at = time.monotonic() + REST_PER_REBUILD * seconds
        log.info("rebuilt the model in %.1f s", seconds)


def _vector_of(label: Label) -> Vector | None:
    try:
        return teaching.vector_of(label)
    except Exception as error:  # one damaged row must not stop all learning
        log.error("label %d cannot be read, and is left out: %s", label.id, error)
        return None


def _comes_from(model: Model, database: Progress) -> bool:
    return model.progress.site == database.site and model.progress.last_label <= database.last_label


def _before_any_label(wanted: Progress) -> Progress:
    return wanted._replace(last_label=0, preferences=0)
