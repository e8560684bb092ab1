"""What the model knows of each mailbox: its newest labels, its corrections and its preferences.

This is part of the model's cache, in a local SQLite file, so judging never waits for the database.
The learner writes it. Readers keep the busy mailboxes in memory, and learn of a change from a
version number in shared memory. It holds hashes of mail and no text.
"""

import json
import sqlite3
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.cache import correspondents, fingerprints, reputations, said
from spamd.cache.marks import Marks
from spamd.model import neighbours
from spamd.model.personal import Corrections
from spamd.model.tokens import SIGNATURE_BYTES, Signature, Vector
from spamd.records import Preferences

LABELS_OF_A_KIND = 2000  # in one mailbox, for near-copies: spam reports, ham reports, bulk training
CACHE_BYTES = 10 * 2**20
MOST_DRAFTS, REBUILD_CACHE_KB = 400, 16_000  # what a rebuild keeps in memory
VERSION_SLOTS = 2**18

SCHEMA = """
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
CREATE TABLE profile (
    mailbox TEXT PRIMARY KEY, day INTEGER, influence REAL, doubt REAL, trained INTEGER,
    preferences TEXT, labels BLOB
);
CREATE TABLE corrections (mailbox TEXT PRIMARY KEY, packed BLOB);
CREATE TABLE label (
    id INTEGER PRIMARY KEY, spam INTEGER, bulk INTEGER, sender INTEGER, party INTEGER, proven INTEGER,
    is_notice INTEGER, was_caught INTEGER, quotes INTEGER, links BLOB, wording BLOB, own_wording BLOB,
    whole_wording BLOB, lure_words BLOB, lines BLOB
);
"""
SCHEMA += fingerprints.SCHEMA + correspondents.SCHEMA + reputations.SCHEMA + said.SCHEMA
_ENTRY = np.dtype(
    [("id", np.int64), ("spam", bool), ("bulk", bool), ("signature", np.uint8, SIGNATURE_BYTES)]
)
_LEAST_EQUAL = np.array([neighbours.NEAR_COPY_BYTES, neighbours.BULK_COPY_BYTES], np.uint8)
_CANDIDATES = 6
_NO_PREFERENCES = Preferences({}, None)


class CachedLabel(NamedTuple):
    id: int
    spam: bool
    bulk: bool
    sender: int  # a hash, like the next
    party: int
    proven: bool  # that sender was authenticated
    is_notice: bool
    was_caught: bool  # the site's model called it spam before it had this label
    quotes: bool  # it does, or it may
    links: bytes  # of spam, and of notices
    wording: bytes
    own_wording: bytes | None  # without quotations and stock wording; None if that is the same
    whole_wording: bytes  # with its attachments' text; empty if it has no files
    lure_words: bytes  # of padded spam
    lines: bytes  # of spam in a service's template: the word pairs of each, and then a zero

    @property
    def link_hashes(self) -> list[int]:
        return np.frombuffer(self.links, np.int64).tolist()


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
    has_reports: bool = False
    has_answers: bool = False  # spam reports of mail that quotes, which have a second signature
    may_have_stopped: bool = False

    @property
    def size(self) -> int:
        arrays = self.labels.nbytes + self.corrections.ids.nbytes
        return 1500 + 2 * arrays + 150 * len(self.preferences.lists)

    def likely_copies(self, vector: Vector) -> list[Candidate]:
        """The likeliest labels, and the newest that are likely at all, since the newest label wins."""
        if not len(self.labels):
            return []
        equal = neighbours.equal_bytes(self.signatures, vector.signature, range(len(self.labels)))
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
    doubt: float  # how often the site has lately disputed its spam labels
    trained: int  # labels with which its training has taught the site
    preferences: str  # JSON, or empty
    corrections: Corrections
    entries: NDArray[Any]
    stored_corrections: Corrections  # they are large and seldom change, so they are written only then
    new_labels: list[tuple[CachedLabel, list[Signature]]] = field(default_factory=list)


_BLANK = Profile()


class Profiles:
    def __init__(
        self, path: Path, versions: NDArray[np.uint32], marks: Marks, *, create: bool = False
    ) -> None:
        address = f"{path.absolute().as_uri()}?mode=rw"
        # Other threads run the checks. On one connection, their query would pin the judge to an older state.
        self._sql, self._for_checks = (
            sqlite3.connect(address, uri=True, check_same_thread=False) for _ in range(2)
        )
        self._sql.executescript(
            "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;" + (SCHEMA if create else "")
        )
        self.fingerprints = fingerprints.Fingerprints(self._sql)
        self.correspondents = correspondents.Correspondents(self._sql, self._for_checks, marks)
        self.reputations = reputations.Reputations(self._sql, marks)
        self.said = said.Said(self._sql, marks)
        self._versions = versions
        self._cache: OrderedDict[str, Profile] = OrderedDict()
        self._cached_bytes, self._is_in_use = 0, True
        self._drafts: dict[str, Draft] = {}

    def close(self) -> None:
        self._sql.close()
        self._for_checks.close()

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
            not stored.entries["bulk"].all(),
            bool((np.diff(stored.entries["id"]) == 0).any()),
            self.said.may_have_stopped(mailbox),
        )
        self._cached_bytes += profile.size
        while self._cached_bytes > CACHE_BYTES:
            self._cached_bytes -= self._cache.popitem(last=False)[1].size
        return profile

    def label(self, label_id: int) -> CachedLabel | None:
        row = self._sql.execute("SELECT * FROM label WHERE id = ?", (label_id,)).fetchone()
        return CachedLabel(*row) if row else None

    @contextmanager
    def editing(self) -> Iterator[None]:
        """The methods below go inside this. Readers see their changes together, at its end."""
        try:
            yield
            for draft in self._drafts.values():
                self._add_new_labels(draft)
            if self._is_in_use or len(self._drafts) > MOST_DRAFTS:
                self._commit()
        except BaseException:
            self._drafts = {}
            self._sql.rollback()
            raise

    def set_in_use(self, is_in_use: bool) -> None:
        """Without readers, changes are written seldom. A rebuild would rewrite each mailbox many times."""
        self._commit()
        self._is_in_use = is_in_use
        self._sql.execute(f"PRAGMA cache_size = -{2000 if is_in_use else REBUILD_CACHE_KB}")

    def _commit(self) -> None:
        for mailbox, draft in self._drafts.items():
            self._save(mailbox, draft)
        self._sql.commit()
        for mailbox in self._drafts:
            self._versions[_slot(mailbox)] += 1
        self._drafts = {}

    def draft(self, mailbox: str) -> Draft:
        if mailbox not in self._drafts:
            self._drafts[mailbox] = self._load(mailbox)
        return self._drafts[mailbox]

    def keep_only(self, label_ids: set[int]) -> None:
        """Drops the other labels, and until the next rebuild the corrections that they shaped."""
        gone = self.said.others_than(label_ids)
        self.said.remove(word.label for word in gone)
        for mailbox, words in groupby(sorted(gone, key=attrgetter("mailbox")), attrgetter("mailbox")):
            draft = self.draft(mailbox)
            self._drop(draft, np.isin(draft.entries["id"], [word.label for word in words]).nonzero()[0])
            draft.corrections = Corrections()

    def drop(self, word: said.Opinion) -> None:
        self.said.remove([word.label])
        draft = self.draft(word.mailbox)
        self._add_new_labels(draft)
        self._drop(draft, (draft.entries["id"] == word.label).nonzero()[0])

    def set_preferences(self, everyones: dict[str, Preferences]) -> None:
        self._commit()  # what a rebuild has not written yet
        old = dict(self._sql.execute("SELECT mailbox, preferences FROM profile WHERE preferences != ''"))
        new = {mailbox: json.dumps(preferences) for mailbox, preferences in everyones.items()}
        for mailbox, _ in old.items() ^ new.items():
            self.draft(mailbox).preferences = new.get(mailbox, "")

    def _load(self, mailbox: str) -> Draft:
        query = "SELECT * FROM profile LEFT JOIN corrections USING (mailbox) WHERE mailbox = ?"
        row = self._sql.execute(query, (mailbox,)).fetchone()
        if row is None:
            return Draft(0, 0.0, 0.0, 0, "", _BLANK.corrections, _BLANK.labels, _BLANK.corrections)
        _, day, influence, doubt, trained, preferences, packed_entries, packed = row
        corrections = Corrections.unpack(packed) if packed else _BLANK.corrections
        entries = np.frombuffer(packed_entries, _ENTRY)
        return Draft(day, influence, doubt, trained, preferences, corrections, entries, corrections)

    def _add_new_labels(self, draft: Draft) -> None:
        if not draft.new_labels:
            return
        places = ", ".join("?" * len(CachedLabel._fields))
        self._sql.executemany(f"REPLACE INTO label VALUES ({places})", [one for one, _ in draft.new_labels])
        new = [(*label[:3], signature) for label, signatures in draft.new_labels for signature in signatures]
        draft.entries = np.frombuffer(draft.entries.tobytes() + np.array(new, _ENTRY).tobytes(), _ENTRY)
        draft.new_labels = []
        if len(draft.entries) > LABELS_OF_A_KIND:  # the oldest go, so a flood of one kind costs no other
            kinds = np.where(draft.entries["bulk"], 2, draft.entries["spam"])
            oldest = [(kinds == kind).nonzero()[0][:-LABELS_OF_A_KIND] for kind in range(3)]
            self._drop(draft, np.concatenate(oldest))

    def _save(self, mailbox: str, draft: Draft) -> None:
        standing = draft.day, draft.influence, draft.doubt, draft.trained
        row = mailbox, *standing, draft.preferences, draft.entries.tobytes()
        self._sql.execute("REPLACE INTO profile VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        if draft.corrections is not draft.stored_corrections:
            self._sql.execute("REPLACE INTO corrections VALUES (?, ?)", (mailbox, draft.corrections.pack()))

    def _drop(self, draft: Draft, places: NDArray[np.intp]) -> None:
        self._sql.executemany("DELETE FROM label WHERE id = ?", zip(draft.entries["id"][places].tolist()))
        draft.entries = np.delete(draft.entries.view(f"V{_ENTRY.itemsize}"), places).view(_ENTRY)


@lru_cache(maxsize=1024)
def _slot(mailbox: str) -> int:
    return zlib.crc32(mailbox.encode()) % VERSION_SLOTS
