"""What the model knows of each mailbox: its newest reports, its corrections and its preferences.

This is part of the model's cache, in a local SQLite file, so judging never waits for the database.
The learner writes it. Readers keep the busy mailboxes in memory, and learn of a change from a
version number in shared memory. It holds hashes of mail and no text.
"""

import hashlib
import json
import sqlite3
import zlib
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.model import neighbours
from spamd.model.personal import Corrections
from spamd.model.tokens import Vector
from spamd.store.records import Label, Preferences, Source

REPORTS_PER_MAILBOX = 2000  # past this the oldest go, bulk training first
CACHE_BYTES = 24 * 2**20
VERSION_SLOTS = 2**20

_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE report (
    id INTEGER PRIMARY KEY, mailbox TEXT, identity TEXT, spam INTEGER, bulk INTEGER,
    sender INTEGER, authenticated INTEGER, signature BLOB, wording BLOB
);
CREATE INDEX report_by_mailbox ON report (mailbox, bulk, id, signature);
CREATE UNIQUE INDEX report_by_identity ON report (identity, mailbox);
CREATE INDEX report_by_sender ON report (sender) WHERE authenticated AND NOT spam;
CREATE TABLE habits (mailbox TEXT PRIMARY KEY, day INTEGER, influence REAL, corrections BLOB);
CREATE TABLE preferences (mailbox TEXT PRIMARY KEY, json TEXT);
"""


class Report(NamedTuple):
    id: int
    identity: str
    spam: bool
    bulk: bool
    sender: int  # a hash
    authenticated: bool
    wording: bytes


class Habits(NamedTuple):
    day: int = 0
    influence: float = 0.0  # on the site's model, during that day
    corrections: Corrections = Corrections()


class Profile(NamedTuple):
    version: int = 0
    report_ids: NDArray[np.int64] = np.empty(0, np.int64)
    signatures: neighbours.Signature = np.empty((neighbours.SIGNATURE_BYTES, 0), np.uint8)
    corrections: Corrections = Corrections()
    preferences: Preferences = Preferences({}, None)

    @property
    def size(self) -> int:
        return (
            1000
            + 72 * len(self.report_ids)
            + 8 * len(self.corrections.ids)
            + 150 * len(self.preferences.lists)
        )


_BLANK = Profile()


class Profiles:
    def __init__(self, path: Path, versions: NDArray[np.uint32], *, create: bool = False) -> None:
        self._sql = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, check_same_thread=False)
        self._sql.executescript("PRAGMA synchronous = OFF;" + (_SCHEMA if create else ""))
        self._versions = versions
        self._cache: OrderedDict[str, Profile] = OrderedDict()
        self._cached_bytes = 0
        self._changed: set[str] = set()

    def close(self) -> None:
        self._sql.close()

    def get(self, mailbox: str) -> Profile:
        version = self._versions.item(_slot(mailbox))
        if not version:
            return _BLANK
        profile = self._cache.get(mailbox)
        if profile and profile.version == version:
            self._cache.move_to_end(mailbox)
            return profile
        self._cached_bytes -= profile.size if profile else 0
        self._cache[mailbox] = profile = self._load(mailbox, version)
        self._cached_bytes += profile.size
        while self._cached_bytes > CACHE_BYTES:
            self._cached_bytes -= self._cache.popitem(last=False)[1].size
        return profile

    def report(self, report_id: int) -> Report | None:
        query = "SELECT id, identity, spam, bulk, sender, authenticated, wording FROM report WHERE id = ?"
        row = self._sql.execute(query, (report_id,)).fetchone()
        return Report(*row) if row else None

    def has_sent_ham(self, sender: int) -> bool:
        query = "SELECT 1 FROM report WHERE sender = ? AND authenticated AND NOT spam LIMIT 1"
        return self._sql.execute(query, (sender,)).fetchone() is not None

    def habits(self, mailbox: str) -> Habits:
        query = "SELECT day, influence, corrections FROM habits WHERE mailbox = ?"
        row = self._sql.execute(query, (mailbox,)).fetchone()
        return Habits(row[0], row[1], Corrections.unpack(row[2])) if row else Habits()

    def _load(self, mailbox: str, version: int) -> Profile:
        reports = sorted(self._sql.execute("SELECT id, signature FROM report WHERE mailbox = ?", (mailbox,)))
        signatures = np.frombuffer(b"".join([signature for _, signature in reports]), np.uint8)
        chosen = self._sql.execute("SELECT json FROM preferences WHERE mailbox = ?", (mailbox,)).fetchone()
        return Profile(
            version,
            np.array([report_id for report_id, _ in reports], np.int64),
            signatures.reshape(-1, neighbours.SIGNATURE_BYTES).T.copy(),
            self.habits(mailbox).corrections,
            Preferences(*json.loads(chosen[0])) if chosen else _BLANK.preferences,
        )

    @contextmanager
    def editing(self) -> Iterator[None]:
        """The methods below go inside this. Readers see their changes together, at its end."""
        with self._sql:
            yield
            self._sql.executemany(
                "DELETE FROM report WHERE id IN (SELECT id FROM report WHERE mailbox = ? "
                "ORDER BY bulk, id DESC LIMIT -1 OFFSET ?)",
                [(mailbox, REPORTS_PER_MAILBOX) for mailbox in self._changed],
            )
        for mailbox in self._changed:
            self._versions[_slot(mailbox)] += 1
        self._changed.clear()

    def add_report(self, label: Label, vector: Vector) -> None:
        about = label.id, label.mailbox, label.identity, label.spam, label.source == Source.TRAIN
        sender = name_hash(label.sender), label.authenticated
        content = neighbours.signature(vector).tobytes(), vector.wording.tobytes()
        self._sql.execute("REPLACE INTO report VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", about + sender + content)
        self._changed.add(label.mailbox)

    def set_habits(self, mailbox: str, habits: Habits) -> None:
        row = mailbox, habits.day, habits.influence, habits.corrections.pack()
        self._sql.execute("REPLACE INTO habits VALUES (?, ?, ?, ?)", row)
        self._changed.add(mailbox)

    def keep_only(self, label_ids: set[int]) -> None:
        """Drops the other reports, and until the next rebuild the corrections that they shaped."""
        for report_id, mailbox in self._sql.execute("SELECT id, mailbox FROM report").fetchall():
            if report_id not in label_ids:
                self._sql.execute("DELETE FROM report WHERE id = ?", (report_id,))
                self._sql.execute("UPDATE habits SET corrections = x'' WHERE mailbox = ?", (mailbox,))
                self._changed.add(mailbox)

    def set_preferences(self, everyones: Iterable[tuple[str, Preferences]]) -> None:
        old = dict(self._sql.execute("SELECT mailbox, json FROM preferences"))
        new = {mailbox: json.dumps(preferences) for mailbox, preferences in everyones}
        changed = {mailbox for mailbox, _ in old.items() ^ new.items()}
        self._sql.executemany("DELETE FROM preferences WHERE mailbox = ?", [(name,) for name in changed])
        self._sql.executemany("INSERT INTO preferences VALUES (?, ?)", new.items() - old.items())
        self._changed |= changed


def name_hash(name: str) -> int:
    """Stands for an address where its text must not be kept."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


def _slot(mailbox: str) -> int:
    return zlib.crc32(mailbox.encode()) % VERSION_SLOTS
