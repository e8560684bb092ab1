"""The model on disk: a cache of the database that one learner writes and any process may map.

`state_dir/model/current` links to a folder with the numbers and the profiles. A rebuild fills a new
folder, moves the link, and marks the old one as retired so that its readers come and look.
"""

import errno
import mmap
import os
import secrets
import shutil
import sqlite3
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from spamd.cache.marks import MARK_BYTES, Marks
from spamd.cache.profiles import SCHEMA, VERSION_SLOTS, Profiles
from spamd.config import ModelChoice
from spamd.files import make_private_dir, open_private
from spamd.model import classifier, priors, tokens
from spamd.records import Progress

RECIPE = 5  # raise it when the same labels would give another model: every node then rebuilds

_LAYOUT = np.dtype(
    [
        ("classifier", classifier.LAYOUT),
        ("versions", np.uint32, VERSION_SLOTS),
        ("marks", np.uint8, MARK_BYTES),
        ("progress", np.int64, len(Progress._fields)),
        ("working_on", np.int64),  # the label that the learner is at, in this model or in its successor
        ("rebuild_at", np.float64),  # once labels were replaced or taken back; else 0
        ("state", np.int64),
        ("boot", np.int64),  # nothing here is synced, so what an earlier boot wrote may be incomplete
        ("retired", np.int64),
        ("format", np.int64),
    ],
    align=True,
)
_MADE_OF = RECIPE, [family[:-1] for family in tokens.FAMILIES], priors.BIAS, priors.PRIORS, _LAYOUT, SCHEMA
_FORMAT = zlib.crc32(repr(_MADE_OF).encode())

# A writer that dies leaves OPEN or WRITING behind; after WRITING the sums may not add up.
CLOSED, OPEN, WRITING = range(3)

MODEL_FAULTS = (OSError, sqlite3.Error)
MODEL_BYTES = _LAYOUT.itemsize
SPARE_BYTES = 8 * 2**20  # of disk, without which the learner waits
_MADV_POPULATE_WRITE = 23


class Model:
    def __init__(self, folder: Path, *, writable: bool = False, create: bool = False) -> None:
        self.folder = folder
        with (folder / "numbers").open("r+b" if writable else "rb") as file:
            self._stamp = _stamp(os.fstat(file.fileno()))
            if self._stamp[1] != MODEL_BYTES:
                raise OSError(f"{file.name} has the wrong size")
            access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
            self._map = mmap.mmap(file.fileno(), 0, access=access)
        self._memory = np.ndarray((), _LAYOUT, self._map)
        if create:
            self._memory["format"], self._memory["boot"] = _FORMAT, _this_boot()
        if not self.is_whole():
            raise OSError(f"{folder} is damaged, or from another release")
        self._retired, self.working_on = self._memory["retired"], self._memory["working_on"]
        self.classifier = classifier.Classifier(self._memory["classifier"])
        versions, marks = self._memory["versions"], Marks(self._memory["marks"])
        self.profiles = Profiles(folder / "profiles.db", versions, marks, create=create)

    @classmethod
    def create(cls, state_dir: Path) -> Self:
        require_room(state_dir, MODEL_BYTES)
        folder = state_dir / "model" / secrets.token_hex(6)
        make_private_dir(folder.parent)
        make_private_dir(folder)
        os.close(open_private(folder / "profiles.db"))
        with os.fdopen(open_private(folder / "numbers"), "wb") as file:
            file.truncate(MODEL_BYTES)
            if hasattr(os, "posix_fallocate"):  # else a full disk would kill whoever writes to the map
                os.posix_fallocate(file.fileno(), 0, MODEL_BYTES)
        return cls(folder, writable=True, create=True)

    @classmethod
    def current(cls, state_dir: Path, *, writable: bool = False) -> Self | None:
        try:
            return cls((state_dir / "model/current").resolve(), writable=writable)
        except MODEL_FAULTS:
            return None

    def expect_many_labels(self) -> None:
        """Maps every page for writing in one call, which is five times as fast as a fault for each."""
        with suppress(OSError):  # before Linux 5.14
            self._map.madvise(_MADV_POPULATE_WRITE)

    def make_current(self) -> None:
        link, current = self.folder.with_name("next"), self.folder.with_name("current")
        link.unlink(missing_ok=True)
        link.symlink_to(self.folder.name)
        if not current.is_symlink():  # the state was copied by a tool that follows links
            shutil.rmtree(current, ignore_errors=True)
        link.replace(current)

    def is_current(self) -> bool:
        try:
            current = (self.folder.with_name("current") / "numbers").stat()
        except OSError:
            return False
        return _stamp(current) == self._stamp and self.is_whole()

    def is_whole(self) -> bool:
        """False if the file was overwritten, or cut short, when touching its map would kill the process."""
        return self._map.size() == MODEL_BYTES and self._memory["format"] == _FORMAT

    def changed_at(self) -> int:
        with suppress(OSError):
            return (self.folder / "numbers").stat().st_mtime_ns
        return 0

    def was_left_in_order(self) -> bool:
        return self.state == CLOSED and self._memory["boot"] == _this_boot()

    def report_damage(self) -> None:
        """How a reader that met damage asks the learner for a new model."""
        with suppress(OSError):
            (self.folder / "damaged").touch()

    def is_reported_damaged(self) -> bool:
        return (self.folder / "damaged").exists()

    def retire(self) -> None:
        if self.is_whole():
            self._retired[()] = 1
        self.profiles.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def retired(self) -> bool:
        return bool(self._retired)

    @property
    def state(self) -> int:
        return int(self._memory["state"])

    @state.setter
    def state(self, state: int) -> None:
        self._memory["state"] = state

    @property
    def rebuild_at(self) -> float:
        return float(self._memory["rebuild_at"])

    def rebuild_by(self, moment: float) -> None:
        self._memory["rebuild_at"] = min(self.rebuild_at or moment, moment)

    @property
    def progress(self) -> Progress:
        return Progress(*self._memory["progress"].tolist())

    @progress.setter
    def progress(self, progress: Progress) -> None:
        self._memory["progress"] = progress

    def missing(self, choice: ModelChoice) -> tuple[int, int]:
        """How much more ham, and spam, the site must learn before the model may call anything spam."""
        totals = self.classifier.totals
        return max(choice.min_ham - int(totals.ham), 0), max(choice.min_spam - int(totals.spam), 0)


def unused(state_dir: Path) -> list[Path]:
    current = (state_dir / "model/current").resolve()
    return [folder for folder in (state_dir / "model").glob("*/") if folder.resolve() != current]


def remove_unused(state_dir: Path) -> None:
    """Clears away what an interrupted rebuild left."""
    for folder in unused(state_dir):
        shutil.rmtree(folder, ignore_errors=True)


def require_room(folder: Path, size: int = 0) -> None:
    if shutil.disk_usage(folder).free < size + SPARE_BYTES:
        raise OSError(errno.ENOSPC, f"under {(size + SPARE_BYTES) >> 20} MB of disk are free", str(folder))


def _this_boot() -> int:
    try:
        return zlib.crc32(Path("/proc/sys/kernel/random/boot_id").read_bytes())
    except OSError:
        return 0


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_size
