"""The feedback table: one current label per mailbox and message."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Text, bindparam, delete, func, insert, select, update

from spamd.store.database import Database
from spamd.store.records import Label, Progress, Source
from spamd.store.tables import feedback, progress, unreported

# Built once: on the way of every report, building a statement costs more than running it.
_COUNTERS = Progress._fields[1:]
_PROGRESS = select(progress)
_COUNT_UP = (
    update(progress)
    .values({name: progress.c[name] + bindparam(f"by_{name}") for name in _COUNTERS})
    .returning(progress)
)
_IDENTITIES = bindparam("identities", expanding=True, type_=Text)
_EARLIER = select(*feedback.c["id", "identity", "mailbox", "spam", "source"]).where(
    feedback.c.identity.in_(_IDENTITIES)
)
_END_WAIT = delete(unreported).where(unreported.c.identity.in_(_IDENTITIES))
_AFTER = (
    select(feedback).where(feedback.c.id > bindparam("last")).order_by(feedback.c.id).limit(bindparam("most"))
)


@dataclass(frozen=True)
class Selection:
    """Which labels; what is None does not narrow the choice."""

    mailbox: str | None = None
    identities: Sequence[str] | None = None
    ids: Sequence[int] | None = None
    source: str | None = None
    since: float | None = None
    until: float | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        tests: tuple[tuple[object, Callable[[Any], ColumnElement[bool]]], ...] = (
            (self.mailbox, feedback.c.mailbox.__eq__),
            (self.identities, feedback.c.identity.in_),
            (self.ids, feedback.c.id.in_),
            (self.source, feedback.c.source.__eq__),
            (self.since, feedback.c.created.__ge__),
            (self.until, feedback.c.created.__lt__),
        )
        return [test(value) for value, test in tests if value is not None]


class Tally(NamedTuple):
    ham: int
    spam: int
    settled: int
    last_report: float | None


def read_progress(database: Database) -> Progress:
    with database.read() as connection:
        return Progress._make(connection.execute(_PROGRESS).one())


def count_up(connection: Connection, **steps: int) -> Progress:
    """Raises these counters, and keeps every other writer of them waiting until the commit."""
    return Progress._make(
        connection.execute(_COUNT_UP, {f"by_{name}": steps.get(name, 0) for name in _COUNTERS}).one()
    )


def add(database: Database, labels: Sequence[Label]) -> list[Label]:
    """Commits the labels that say something new, and returns those with their ids."""
    with database.write() as connection:
        return add_within(connection, labels)


def add_within(connection: Connection, labels: Sequence[Label]) -> list[Label]:
    last_id = count_up(connection, last_label=0).last_label
    newest = {(label.identity, label.mailbox): label for label in labels}
    reported = {label.identity for label in labels if label.source != Source.SETTLED}
    replaced, known = [], set()
    for old in connection.execute(_EARLIER, {"identities": [label.identity for label in labels]}):
        key = old.identity, old.mailbox
        new = newest.get(key)
        known.add(old.identity)
        is_cancelled = old.source == Source.SETTLED and old.identity in reported
        if is_cancelled or (new and new.source != Source.SETTLED and _replaces(connection, new, old)):
            replaced.append(old.id)
        else:
            newest.pop(key, None)
    fresh = [new for new in newest.values() if new.source != Source.SETTLED or new.identity not in known]
    added = [label._replace(id=last_id + number) for number, label in enumerate(fresh, start=1)]
    connection.execute(_END_WAIT, {"identities": list(reported)})
    if replaced:
        connection.execute(delete(feedback).where(feedback.c.id.in_(replaced)))
    if added:
        connection.execute(insert(feedback), [label._asdict() for label in added])
    count_up(connection, last_label=len(added), removals=1 if replaced else 0)
    return added


def _replaces(connection: Connection, new: Label, old: Row[*tuple[Any, ...]]) -> bool:
    """A flipped label does. So does a repeated report that the old one can no longer stand in for:
    the old one was bulk training, or the mailbox has given the other label to something since."""
    if new.spam != old.spam:
        return True
    if new.source == Source.TRAIN:
        return False
    contrary = select(feedback.c.id).where(
        feedback.c.mailbox == old.mailbox,
        feedback.c.id > old.id,
        feedback.c.spam != old.spam,
        feedback.c.source != Source.SETTLED,
    )
    return old.source == Source.TRAIN or connection.scalar(contrary.limit(1)) is not None


def forget(database: Database, selection: Selection) -> int:
    with database.write() as connection:
        count_up(connection, removals=0)
        gone = connection.execute(delete(feedback).where(*selection.conditions())).rowcount
        if gone:
            count_up(connection, removals=1, forgettings=1)
    if gone:
        database.scrub()
    return gone


def ask_for_retrain(database: Database) -> Progress:
    with database.write() as connection:
        return count_up(connection, retrains=1)


def after(database: Database, last_id: int, limit: int) -> list[Label]:
    with database.read() as connection:
        return [
            Label._make(row) for row in connection.execute(_AFTER, {"last": last_id, "most": limit}).all()
        ]


def all_ids(database: Database) -> set[int]:
    with database.read() as connection:
        return set(connection.scalars(select(feedback.c.id)))


def newest(database: Database, selection: Selection, limit: int, *, settled: bool = False) -> list[Label]:
    query = select(feedback).where(*selection.conditions()).order_by(feedback.c.id.desc()).limit(limit)
    if not settled:
        query = query.where(feedback.c.source != Source.SETTLED)
    with database.read() as connection:
        return [Label(*row) for row in connection.execute(query)]


def count(database: Database, selection: Selection) -> int:
    with database.read() as connection:
        return connection.scalar(select(func.count(feedback.c.id)).where(*selection.conditions())) or 0


def tally(database: Database) -> Tally:
    groups = feedback.c.source, feedback.c.spam
    query = select(*groups, func.count().label("labels"), func.max(feedback.c.created).label("last"))
    with database.read() as connection:
        rows = connection.execute(query.group_by(*groups)).all()
    said = [row for row in rows if row.source != Source.SETTLED]
    return Tally(
        ham=sum(row.labels for row in said if not row.spam),
        spam=sum(row.labels for row in said if row.spam),
        settled=sum(row.labels for row in rows if row.source == Source.SETTLED),
        last_report=max((row.last for row in said if row.source != Source.TRAIN), default=None),
    )
