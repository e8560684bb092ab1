"""Keeps a node's model in step with the database.

One process a node holds the learner's lock: the daemon's learner, or else a command. It follows the
labels in commit order. When labels are taken back it builds a new model, a slice at a time
so that fresh reports keep arriving in the old one, and swaps it in when it has caught up.
"""

import logging
import os
import sqlite3
import time
from collections.abc import Callable
from enum import Enum, auto
from typing import Self

from spamd.cache import model_files
from spamd.cache.model_files import CLOSED, MODEL_FAULTS, OPEN, WRITING, Model
from spamd.files import make_state_dir, open_private, try_lock
from spamd.learning import teaching
from spamd.model.tokens import Vector
from spamd.records import Progress
from spamd.site import Site
from spamd.store import correspondents, labels, preferences

SLICE = 100  # labels between two looks at the database
CORRESPONDENTS_SLICE = 10_000
REST_PER_REBUILD = 4  # times its length, before another that nobody asked for
REPLACED_SECONDS = 6 * 3600  # until a rebuild wipes out the last traces of replaced labels
RETRY_REBUILD_SECONDS = 5
PATIENCE_SECONDS = 1.0  # how long a report waits to be applied, once it is committed
STALLED_SECONDS = 60.0
_TEACHING_FAULTS = (IndexError, ValueError)

log = logging.getLogger("spamd")


class Health(Enum):
    """Of the model in use. It serves in each case, until a complete one takes its place."""

    SOUND = auto()
    SUSPECT = auto()  # as after a crash: it goes on learning, and is rebuilt when there is time
    STUCK = auto()  # it cannot follow this database, as after a restore, and is rebuilt at once


class Learner:
    def __init__(self, site: Site, lock: int) -> None:
        self._site, self._database, self._lock = site, site.database, lock
        self._state_dir = site.settings.state_dir
        self._next: Model | None = None
        self._rebuild_started = self._rested_at = self._retry_at = 0.0
        self.prepared: dict[bytes, Vector] = {}  # see `remembering.materials`
        model_files.remove_unused(self._state_dir)
        found = Model.current(self._state_dir, writable=True)
        if found and found.state != WRITING and not found.classifier.is_sound():
            log.error("the model in %s is damaged; building it again", found.folder)
            found.retire()
            found = None
        self._health = Health.SUSPECT if found and not found.was_left_in_order() else Health.SOUND
        self.model = found or self._start_afresh()
        self.model.state = OPEN if self.model.state == CLOSED else self.model.state
        self._inspected = self.model.changed_at(), self.model.progress
        self._wanted = self.model.progress  # the database's, at the last look

    @classmethod
    def acquire(cls, site: Site) -> Self | None:
        """None if another process is this node's learner."""
        lock, learner = _open_lock(site), None
        try:
            if try_lock(lock):
                learner = cls(site, lock)
        finally:
            if learner is None:
                os.close(lock)
        return learner

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandon_rebuild()
        if self.model.is_whole() and self.model.state == OPEN and self._health is Health.SOUND:
            self.model.state = CLOSED
        self.model.profiles.close()
        os.close(self._lock)

    def follow(self, *, hurry: bool = False) -> bool:
        """Applies a slice of what is new to the model in use; False if there was nothing."""
        self._wanted = wanted = self._site.progress()
        if not self.model.is_whole():
            self._discard()
        if not self.model.progress.site:
            self.model.progress = _before_any_label(wanted)
        if self._health is Health.STUCK or not _comes_from(self.model, wanted):
            self._health = Health.STUCK
            return self._try_to_rebuild(hurry)
        try:
            return self._follow(self.model, wanted)
        except sqlite3.OperationalError:
            raise  # a full disk, say, which a new model would meet too
        except (sqlite3.DatabaseError, *_TEACHING_FAULTS):
            log.exception("the model in %s cannot learn; building another", self.model.folder)
            self._health = Health.STUCK
            return True

    def follow_all(self) -> None:
        while self.follow():
            pass

    def step(self, *, hurry: bool = False) -> bool:
        """Does a slice of whatever is due, and says whether there is more."""
        return self.follow(hurry=hurry) or (self._wants_rebuild(hurry) and self._try_to_rebuild(hurry))

    def finish(self, on_progress: Callable[[int], None] = lambda _: None) -> None:
        while self.step(hurry=True):
            on_progress(int(self.model.working_on))

    def inspect(self, *, thoroughly: bool) -> None:
        """Notices model files that were deleted or damaged while in use."""
        changed_at, progress = self._inspected
        self._inspected = self.model.changed_at(), self.model.progress
        thoroughly |= changed_at != self._inspected[0] and progress == self.model.progress  # and not by us
        is_sound = self._health is Health.SOUND
        if not self.model.is_whole() or (thoroughly and is_sound and not self.model.classifier.is_sound()):
            self._discard()
        elif is_sound and (not self.model.is_current() or self.model.is_reported_damaged()):
            self._health = Health.SUSPECT  # what is mapped still works, so it can wait

    def _discard(self) -> None:
        """For a model whose numbers are known to be wrong, which is worse than none."""
        log.error("the model in %s is damaged; building it again", self.model.folder)
        self._abandon_rebuild()
        self._health = Health.SUSPECT  # so that it is not closed as sound if no new one can be made
        old, self.model, self._health = self.model, self._start_afresh(), Health.SOUND
        old.retire()

    def _try_to_rebuild(self, hurry: bool) -> bool:
        try:
            return (hurry or time.monotonic() >= self._retry_at) and self._rebuild(self._wanted)
        except (*MODEL_FAULTS, *_TEACHING_FAULTS) as error:
            if hurry:
                raise
            log.error("cannot rebuild the model for now: %r", error)
            self._abandon_rebuild()
            self._retry_at = time.monotonic() + RETRY_REBUILD_SECONDS
            return False

    def _rebuild(self, wanted: Progress) -> bool:
        """One slice of it, or the swap."""
        if self._next is None or not _comes_from(self._next, wanted):
            self._abandon_rebuild()
            self._rebuild_started = time.monotonic()
            self._next = Model.create(self._state_dir)
            self._next.profiles.set_in_use(False)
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

    def _wants_rebuild(self, hurry: bool) -> bool:
        reached, wanted = self.model.progress, self._wanted
        if self._next or reached.retrains != wanted.retrains:
            return True
        is_stale = self._health is Health.SUSPECT or 0 < self.model.rebuild_at <= time.time()
        return is_stale and (hurry or time.monotonic() >= self._rested_at)

    def _follow(self, model: Model, wanted: Progress) -> bool:
        """Applies one slice of changes; False if there were none.

        The database is asked before an edit begins: a failed edit drops all that a rebuild has not written.
        """
        reached = model.progress
        if reached.preferences != wanted.preferences:
            everyones = preferences.everyones(self._database)
            with model.profiles.editing():
                model.profiles.set_preferences(everyones)
            model.progress = reached._replace(preferences=wanted.preferences)
        elif reached.forgettings != wanted.forgettings:
            kept = labels.all_ids(self._database)
            with model.profiles.editing():
                model.profiles.keep_only(kept)
            model.rebuild_by(time.time())
            model.progress = reached._replace(forgettings=wanted.forgettings)
        elif reached.removals != wanted.removals:
            model.rebuild_by(time.time() + REPLACED_SECONDS)
            model.progress = reached._replace(removals=wanted.removals)
        elif reached.correspondents < wanted.correspondents:
            serial = self._follow_correspondents(model, reached.correspondents) or wanted.correspondents
            model.progress = reached._replace(correspondents=serial)
        elif reached.last_label >= wanted.last_label:
            return False
        elif batch := labels.after(self._database, reached.last_label, SLICE):
            # A slice that fails halfway is taught again, which on a full disk would go on for ever.
            model_files.require_room(self._state_dir)
            teaching.teach(model, batch, self.prepared)
            self.model.working_on[()] = batch[-1].id
        else:
            model.progress = reached._replace(last_label=wanted.last_label)
        return True

    def _follow_correspondents(self, model: Model, serial: int) -> int:
        """Gives the serial number that it has reached, or 0 if the rest has expired."""
        if not (rows := correspondents.after(self._database, serial, CORRESPONDENTS_SLICE)):
            return 0
        secret = correspondents.secret(self._database)
        with model.profiles.editing():
            model.profiles.correspondents.add(secret, rows, serial)
        return rows[-1][3]

    def _swap(self, new: Model) -> None:
        new.profiles.set_in_use(True)
        new.state = OPEN
        new.make_current()
        self.model.retire()
        self.model, self._next, self._health = new, None, Health.SOUND
        seconds = time.monotonic() - self._rebuild_started
        self._rested_at = time.monotonic() + REST_PER_REBUILD * seconds
        log.info("rebuilt the model in %.1f s", seconds)


def catch_up(
    site: Site,
    *,
    patience: float | None = PATIENCE_SECONDS,
    rebuilt: bool = False,
    on_progress: Callable[[int], None] = lambda _: None,
) -> bool:
    """Returns True once the model holds all that is committed now, or False after `patience`.

    With `patience=None` it waits as long as the learner gets on. `rebuilt` also waits for a retrain.
    """
    wanted, seen, since = site.progress(), None, time.monotonic()
    while True:
        if site.may_learn and (learner := Learner.acquire(site)):
            with learner:
                learner.finish(on_progress)
            site.refresh()
            return True
        model = site.refresh()
        if model and _has_reached(model.progress, wanted, rebuilt):
            return True
        if patience is None and model and model.working_on != seen:
            seen, since = int(model.working_on), time.monotonic()
            on_progress(seen)
        if time.monotonic() - since > (STALLED_SECONDS if patience is None else patience):
            return False
        time.sleep(0.002)


def is_running(site: Site) -> bool:
    """Whether this node has a learner, as it has while its daemon runs."""
    with os.fdopen(_open_lock(site)) as lock:
        return not try_lock(lock.fileno())


def _open_lock(site: Site) -> int:
    make_state_dir(site.settings.state_dir)
    return open_private(site.settings.state_dir / "learner.lock")


def _has_reached(reached: Progress, wanted: Progress, rebuilt: bool) -> bool:
    counters = (
        "last_label",
        "forgettings",
        "preferences",
        "correspondents",
        *(("retrains",) if rebuilt else ()),
    )
    is_as_far = all(getattr(reached, name) >= getattr(wanted, name) for name in counters)
    return reached.site == wanted.site and is_as_far


def _comes_from(model: Model, database: Progress) -> bool:
    return model.progress.site == database.site and model.progress.last_label <= database.last_label


def _before_any_label(wanted: Progress) -> Progress:
    return wanted._replace(last_label=0, preferences=0, correspondents=0)
