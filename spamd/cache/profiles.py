"""What the model knows of each mailbox: its newest labels, its corrections and its preferences.

This is part of the model's cache, in a local SQLite file, so judging never waits for the database.
The learner writes it. Readers keep the busy mailboxes in memory, and learn of a change from a
version number in shared memory. It holds hashes of mail and no text.
"""

import hashlib
import json
import sqlite3
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.cache import correspondents, fingerprints, reputations
from spamd.model import neighbours
from spamd.model.personal import Corrections
from spamd.model.tokens import SIGNATURE_BYTES, Signature, Vector
from spamd.records import Preferences

LABELS_PER_MAILBOX = 2000  # past this the oldest go, bulk training first
CACHE_BYTES = 10 * 2**20
VERSION_SLOTS = 2**18

SCHEMA = """
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
CREATE TABLE profile (mailbox TEXT PRIMARY KEY, day INTEGER, influence REAL, preferences TEXT, labels BLOB);
CREATE TABLE corrections (mailbox TEXT PRIMARY KEY, packed BLOB);
CREATE TABLE label (
    id INTEGER PRIMARY KEY, identity TEXT, spam INTEGER, bulk INTEGER,
    sender INTEGER, authenticated INTEGER, was_caught INTEGER, wording BLOB, whole_wording BLOB,
    lure_words BLOB
);
CREATE INDEX label_by_sender ON label (sender) WHERE authenticated AND NOT spam;
"""
SCHEMA += fingerprints.SCHEMA + correspondents.SCHEMA + reputations.SCHEMA
_ENTRY = np.dtype(
    [("id", np.int64), ("spam", bool), ("bulk", bool), ("signature", np.uint8, SIGNATURE_BYTES)]
)
_LEAST_EQUAL = np.array([neighbours.NEAR_COPY_BYTES, neighbours.BULK_COPY_BYTES], np.uint8)
_CANDIDATES = 6
_NO_PREFERENCES = Preferences({}, None)


class CachedLabel(NamedTuple):
    id: int
    identity: str
    spam: bool
    bulk: bool
    sender: int  # a hash
    authenticated: bool
    was_caught: bool  # the site's model called it spam before it had this label
    wording: bytes
    whole_wording: bytes  # with its attachments' text; empty if it has no files
    lure_words: bytes  # of padded spam


class Candidate(NamedTuple):
    id: int
    spam: bool
    bulk: bool


class Profile(NamedTuple):
    """A mailbox as the judge sees it."""

    version: int = 0
    labels: NDArray[Any] = np.empty(0, _ENTRY)  # oldest first
    signatures: Signature = np.empty((SIGNATURE_BYTES, 0), np.uint8)  # a column each, for speed
    least_equal: NDArray[np.uint8] = np.empty(0, np.uint8)
    corrections: Corrections = Corrections()
    preferences: Preferences = _NO_PREFERENCES

    @property
    def size(self) -> int:
        arrays = self.labels.nbytes + self.corrections.ids.nbytes
        return 1500 + 2 * arrays + 150 * len(self.preferences.lists)

    def likely_copies(self, vector: Vector) -> list[Candidate]:
        """The likeliest labels, and the newest that are likely at all, since the newest label wins."""
        equal = neighbours.equal_bytes(self.signatures, vector.signature)
        # A short text's signature repeats its few features, and so says less.
        least = self.least_equal if len(vector.wording) > SIGNATURE_BYTES else self.least_equal // 4
        likely = (equal >= least).nonzero()[0]
        if len(likely) > 2 * _CANDIDATES:
            likely = np.array([*{*neighbours.likeliest(equal, _CANDIDATES), *likely[-_CANDIDATES:].tolist()}])
        return [Candidate(*entry[:3]) for entry in self.labels.take(likely).tolist()] if len(likely) else []


@dataclass
class Draft:
    """A mailbox as the learner changes it."""

    day: int
    influence: float  # on the site's model, during that day
    preferences: str  # JSON, or empty
    corrections: Corrections
    entries: NDArray[Any]
    stored_corrections: Corrections  # they are large and seldom change, so they are written only then
    new_labels: list[tuple[CachedLabel, Signature]] = field(default_factory=list)


_BLANK = Profile()


class Profiles:
    def __init__(self, path: Path, versions: NDArray[np.uint32], *, create: bool = False) -> None:
        self._sql = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, check_same_thread=False)
        self._sql.executescript(
            "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;" + (SCHEMA if create else "")
        )
        self.fingerprints = fingerprints.Fingerprints(self._sql)
        self.correspondents = correspondents.Correspondents(self._sql)
        self.reputations = reputations.Reputations(self._sql)
        self._versions = versions
        self._cache: OrderedDict[str, Profile] = OrderedDict()
        self._cached_bytes = 0
        self._drafts: dict[str, Draft] = {}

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
        stored = self._load(mailbox)
        self._cache[mailbox] = profile = Profile(
            version,
            stored.entries,
            stored.entries["signature"].T.copy(),
            _LEAST_EQUAL.take(stored.entries["bulk"]),
            stored.corrections,
            Preferences(*json.loads(stored.preferences)) if stored.preferences else _NO_PREFERENCES,
        )
        self._cached_bytes += profile.size
        while self._cached_bytes > CACHE_BYTES:
            self._cached_bytes -= self._cache.popitem(last=False)[1].size
        return profile

    def label(self, label_id: int) -> CachedLabel | None:
        row = self._sql.execute("SELECT * FROM label WHERE id = ?", (label_id,)).fetchone()
        return CachedLabel(*row) if row else None

    def has_sent_ham(self, sender: int) -> bool:
        query = "SELECT 1 FROM label WHERE sender = ? AND authenticated AND NOT spam LIMIT 1"
        return self._sql.execute(query, (sender,)).fetchone() is not None

    @contextmanager
    def editing(self) -> Iterator[None]:
        """The methods below go inside this. Readers see their changes together, at its end."""
        self._drafts = {}
        with self._sql:
            yield
            for mailbox, draft in self._drafts.items():
                self._save(mailbox, draft)
        for mailbox in self._drafts:
            self._versions[_slot(mailbox)] += 1

    def draft(self, mailbox: str) -> Draft:
        if mailbox not in self._drafts:
            self._drafts[mailbox] = self._load(mailbox)
        return self._drafts[mailbox]

    def keep_only(self, label_ids: set[int]) -> None:
        """Drops the other labels, and until the next rebuild the corrections that they shaped."""
        for mailbox, packed in self._sql.execute("SELECT mailbox, labels FROM profile"):
            if gone := set(np.frombuffer(packed, _ENTRY)["id"].tolist()) - label_ids:
                draft = self.draft(mailbox)
                self._drop(draft, np.isin(draft.entries["id"], list(gone)).nonzero()[0])
                draft.corrections = Corrections()

    def set_preferences(self, everyones: dict[str, Preferences]) -> None:
        old = dict(self._sql.execute("SELECT mailbox, preferences FROM profile WHERE preferences != ''"))
        new = {mailbox: json.dumps(preferences) for mailbox, preferences in everyones.items()}
        for mailbox, _ in old.items() ^ new.items():
            self.draft(mailbox).preferences = new.get(mailbox, "")

    def _load(self, mailbox: str) -> Draft:
        query = "SELECT * FROM profile LEFT JOIN corrections USING (mailbox) WHERE mailbox = ?"
        row = self._sql.execute(query, (mailbox,)).fetchone()
        _, day, influence, preferences, entries, packed = row or (mailbox, 0, 0.0, "", b"", None)
        corrections = Corrections.unpack(packed) if packed else _BLANK.corrections
        return Draft(day, influence, preferences, corrections, np.frombuffer(entries, _ENTRY), corrections)

    def _save(self, mailbox: str, draft: Draft) -> None:
        labels = [label for label, _ in draft.new_labels]
        self._sql.executemany("REPLACE INTO label VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", labels)
        new = np.array(
            [(label.id, label.spam, label.bulk, signature) for label, signature in draft.new_labels],
            _ENTRY,
        )
        draft.entries = np.frombuffer(draft.entries.tobytes() + new.tobytes(), _ENTRY)
        if (excess := len(draft.entries) - LABELS_PER_MAILBOX) > 0:
            self._drop(draft, (~draft.entries["bulk"]).argsort(kind="stable")[:excess])
        row = mailbox, draft.day, draft.influence, draft.preferences, draft.entries.tobytes()
        self._sql.execute("REPLACE INTO profile VALUES (?, ?, ?, ?, ?)", row)
        if draft.corrections is not draft.stored_corrections:
            self._sql.execute("REPLACE INTO corrections VALUES (?, ?)", (mailbox, draft.corrections.pack()))

    def _drop(self, draft: Draft, places: NDArray[np.intp]) -> None:
        self._sql.executemany("DELETE FROM label WHERE id = ?", zip(draft.entries["id"][places].tolist()))
        draft.entries = np.delete(draft.entries.view(f"V{_ENTRY.itemsize}"), places).view(_ENTRY)


def name_hash(name: str) -> int:
    """Stands for an address where its text must not be kept."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


def _slot(mailbox: str) -> int:
    return zlib.crc32(mailbox.encode()) % VERSION_SLOTS
