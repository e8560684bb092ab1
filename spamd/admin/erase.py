"""Erasing a leaver: their rows, their address in other people's, and what the files keep of both.

Every step is harmless twice, so an erasure that was cut short is finished by running it again.
"""

import difflib
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from spamd import DAY, SpamdError
from spamd.admin import links
from spamd.admin.leavers import note_erasure
from spamd.admin.mentions import ERASED, Person, label_without, row_without
from spamd.admin.terms import keys_of
from spamd.cache import model_files
from spamd.cache.hashes import name_hash
from spamd.learning import identities, learner, spool
from spamd.mail.message import read_message
from spamd.pipeline.decision_log import WRITE_SECONDS
from spamd.site import Site
from spamd.store import decision_words, erasure, held, leases, preferences
from spamd.store.erasure import Row

_UNFINISHED_SECONDS = 3650 * DAY
_RETIRING_SECONDS = 30
VACUUM_SECONDS = 3.0  # of reading; writing it back takes as long again, and writers wait for 10 s
_COPY_STARTS = (b"SQLite format 3\0", b"\x1f\x8b")  # of a database, and of a backup


@dataclass
class Kept:
    """All that the database has of one person."""

    names: list[str]  # under which their rows are filed
    similar: list[str]  # other mailboxes, which may have been meant
    rows: dict[str, int]  # by table
    is_unfinished: bool  # an earlier erasure was cut short
    # In other people's rows, and it can go:
    rewrites: dict[str, dict[int, Row]] = field(default_factory=dict)  # by table and id
    allowed: list[tuple[str, str]] = field(default_factory=list)  # whose entry, and the address
    # It has to stay:
    blocked: list[tuple[str, str]] = field(default_factory=list)
    held: dict[int, float] = field(default_factory=dict)  # when each was held, by id
    reports: list[int] = field(default_factory=list)  # they would lose their effect
    shared_labels: int = 0  # on messages that the person wrote or got too
    shared_decisions: tuple[int, float | None] = (0, None)  # and when the last was made

    @property
    def has_work(self) -> bool:
        return bool(self.rows or self.allowed or self.is_unfinished or any(self.rewrites.values()))


def survey(site: Site, person: Person) -> Kept:
    """What is still on its way into the database gets there first."""
    database = site.database
    spool.drain(site)
    time.sleep(3 * WRITE_SECONDS)
    everyone = erasure.mailboxes(database)
    names = sorted({person.mailbox, *filter(person.has, everyone)})
    is_unfinished = leases.is_running(database, _lease(person), time.time())
    others = [one for one in everyone if one and one not in names]
    kept = Kept(names, _similar(person.mailbox, others), erasure.count(database, names), is_unfinished)
    kept.shared_decisions = erasure.shared_decisions(database, names)
    for log in erasure.LOGS:
        rows = erasure.others_texts(database, log, names, person.words)
        kept.rewrites[log] = {number: new for number, texts in rows if (new := row_without(person, texts))}
    for mailbox, address, allow in erasure.others_entries(database, names):
        if person.has(address):
            (kept.allowed if allow else kept.blocked).append((mailbox, address))
    theirs = erasure.messages_of(database, names)
    _survey_labels(site, person, theirs, kept)
    _survey_held(site, person, theirs, kept)
    return kept


def _survey_labels(site: Site, person: Person, theirs: set[str], kept: Kept) -> None:
    rewrites = kept.rewrites["labels"] = {}
    for label in erasure.others_labels(site.database, kept.names):
        if old := label.evidence():
            new, is_clean = label_without(person, label, old, was_theirs=label.identity in theirs)
            if new != old:
                rewrites[label.id] = {"sender": new.sender, "subject": new.subject, "content": new.pack()}
            kept.reports += [] if is_clean else [label.id]
            kept.shared_labels += is_clean and (label.identity in theirs or person.has(old.sender))


def _survey_held(site: Site, person: Person, theirs: set[str], kept: Kept) -> None:
    is_about_them: dict[str, bool] = {}  # by scan id, since one message may be held for many
    for claim in erasure.others_held(site.database, kept.names):
        if claim.scan_id not in is_about_them:
            is_about_them[claim.scan_id] = claim.identity in theirs or _is_named(site, person, claim.id)
        if is_about_them[claim.scan_id] or person.is_named_in(claim.envelope):
            kept.held[claim.id] = claim.created


def _is_named(site: Site, person: Person, held_id: int) -> bool:
    _, raw = held.get(site.database, held_id) or (None, b"")
    excerpt = read_message(raw).excerpt
    return any(map(person.is_named_in, (raw.decode(errors="replace"), excerpt.subject, excerpt.whole_text())))


def _similar(mailbox: str, others: list[str]) -> list[str]:
    """Its login or address, or else a slip of the finger away."""
    same = [one for one in others if mailbox.partition("@")[0] == one or one.partition("@")[0] == mailbox]
    return same or difflib.get_close_matches(mailbox, others, cutoff=0.9)


def erase(site: Site, person: Person, rebuild: Callable[[Site], None]) -> Kept:
    """Gives what it found. `rebuild` asks every node for a new model, and waits for this node's."""
    database = site.database
    leases.take(database, _lease(person), time.time(), _UNFINISHED_SECONDS)
    shut_out(site, person)
    kept = survey(site, person)
    for table, changes in kept.rewrites.items():
        erasure.rewrite(database, table, changes)
    for mailbox, address in kept.allowed:
        preferences.set_list_entries(database, mailbox, [address], None)
    erasure.remove(database, kept.names)  # last, since they tell which messages were theirs
    shut_out(site, person)  # a digest may have gone out meanwhile
    rewritten = erasure.others_texts(database, "decisions", kept.names, [ERASED])
    decision_words.redo(database, [number for number, _ in rewritten], keys_of)
    decision_words.tidy(database)
    rebuild(site)
    _wait_for_old_models(site.settings.state_dir)
    if not database.vacuum(erasure.OWNED, VACUUM_SECONDS if learner.is_running(site) else math.inf):
        raise SpamdError(
            f"their rows are deleted, but {database.name} is too large to be written anew without holding "
            "up mail, and may keep traces of them. Stop the daemon at a quiet time"
        )
    leases.drop(database, _lease(person))
    return kept


def shut_out(site: Site, person: Person) -> None:
    """Ends their links, and keeps their stored mail out of later training."""
    note_erasure(site, person.mailbox)
    links.revoke(site, links.Visitor(person.mailbox))


def has_rows(site: Site, kept: Kept) -> bool:
    """After an erasure, only if mail or reports still come in for them."""
    return bool(erasure.count(site.database, kept.names))


def other_copies(site: Site) -> list[Path]:
    """Unused databases and backups in the state folder, as after a move to PostgreSQL."""
    state_dir, found = site.settings.state_dir, []
    for path in sorted(state_dir.rglob("*")):
        is_cache = path.is_relative_to(state_dir / "model") or path == state_dir / identities.FILE_NAME
        # Closing the database's own file would end this process's locks on it.
        if path.is_file() and not (is_cache or site.database.is_kept_in(path)):
            with suppress(OSError), path.open("rb") as file:
                found += [path] if file.read(16).startswith(_COPY_STARTS) else []
    return found


def _wait_for_old_models(state_dir: Path) -> None:
    """The learner deletes one just after it has put the next in its place."""
    deadline = time.monotonic() + _RETIRING_SECONDS
    for folder in model_files.unused(state_dir):
        while folder in model_files.unused(state_dir):
            if time.monotonic() > deadline:
                raise SpamdError(f"the old model in {folder} is still there")
            time.sleep(0.05)


def _lease(person: Person) -> str:
    return f"erasing {name_hash(person.mailbox):x}"
