"""One current label for each mailbox and message."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Text,
    bindparam,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from spamd import DAY
from spamd.records import SITE, Decision, Label, Progress, Selection, Source
from spamd.store.database import Database
from spamd.store.tables import decisions, labels, progress, unreported
from spamd.store.tallies import day_of

REPORTS = [source.value for source in Source if source not in (Source.TRAIN, Source.SETTLED)]

_RECENT = 500  # labels of one mailbox, well within those that it keeps for near-copies

# Built once: on the way of every report, building a statement costs more than running it.
_COUNTERS = Progress._fields[1:]
_COUNT_UP = update(progress).values({name: progress.c[name] + bindparam(f"by_{name}") for name in _COUNTERS})
_PROGRESS = select(progress)  # apart, since SQLite has RETURNING only from 3.35
_IDENTITIES = bindparam("identities", expanding=True, type_=Text)
_EARLIER = select(*labels.c["id", "identity", "mailbox", "spam", "source"]).where(
    labels.c.identity.in_(_IDENTITIES)
)
_END_WAIT = delete(unreported).where(unreported.c.identity.in_(_IDENTITIES))
_AFTER = select(labels).where(labels.c.id > bindparam("last")).order_by(labels.c.id).limit(bindparam("most"))


class Added(NamedTuple):
    labels: list[Label]  # those that say something new, with their ids
    replaced: int  # how many of them took the place of their mailbox's earlier label


class Totals(NamedTuple):
    ham: int
    spam: int
    settled: int
    last_report: float | None


class Dissenter(NamedTuple):
    mailbox: str
    disputed: int
    reports: int


class Said(NamedTuple):
    """A label without its message."""

    spam: bool
    source: str
    created: float


def count_up(connection: Connection, **steps: int) -> Progress:
    """Raises these counters, and keeps every other writer of them waiting until the commit."""
    connection.execute(_COUNT_UP, {f"by_{name}": steps.get(name, 0) for name in _COUNTERS})
    return Progress._make(connection.execute(_PROGRESS).one())


def add(database: Database, given: Sequence[Label]) -> Added:
    with database.write() as connection:
        return add_within(connection, given)


def add_within(connection: Connection, given: Sequence[Label]) -> Added:
    last_id = count_up(connection).last_label
    newest = {(label.identity, label.mailbox): label for label in given}
    reported = {label.identity for label in given if label.source != Source.SETTLED}
    replaced, known = {}, set()
    for old in connection.execute(_EARLIER, {"identities": [label.identity for label in given]}):
        key = old.identity, old.mailbox
        new = newest.get(key)
        known.add(old.identity)
        is_cancelled = old.source == Source.SETTLED and old.identity in reported
        if is_cancelled or (new and new.source != Source.SETTLED and _replaces(connection, new, old)):
            replaced[key] = old.id
        else:
            newest.pop(key, None)
    fresh = [new for new in newest.values() if new.source != Source.SETTLED or new.identity not in known]
    added = [label._replace(id=last_id + number) for number, label in enumerate(fresh, start=1)]
    connection.execute(_END_WAIT, {"identities": list(reported)})
    if replaced:
        connection.execute(delete(labels).where(labels.c.id.in_(replaced.values())))
    if added:
        connection.execute(insert(labels), [label._asdict() for label in added])
    count_up(connection, last_label=len(added), removals=1 if replaced else 0)
    return Added(added, len(replaced.keys() & newest))


def _replaces(connection: Connection, new: Label, old: Row[*tuple[Any, ...]]) -> bool:
    """A flipped label does. So does a repeated report that the old one may no longer stand in for: the old
    one was bulk training, or the mailbox has since given the other label to something, or many labels."""
    if new.spam != old.spam:
        return True
    if new.source == Source.TRAIN:
        return False
    since = select(labels.c.spam).where(
        labels.c.mailbox == old.mailbox, labels.c.id > old.id, labels.c.source != Source.SETTLED
    )
    later = connection.scalars(since.limit(_RECENT)).all()
    return old.source == Source.TRAIN or len(later) == _RECENT or (not old.spam) in later


def forget(database: Database, selection: Selection) -> int:
    with database.write() as connection:
        count_up(connection)
        gone = connection.execute(delete(labels).where(*_conditions(selection))).rowcount
        if gone:
            count_up(connection, removals=1, forgettings=1)
    if gone:
        database.scrub()
    return gone


def ask_for_retrain(database: Database) -> None:
    with database.write() as connection:
        count_up(connection, retrains=1)


def after(database: Database, last_id: int, limit: int) -> list[Label]:
    return [*map(Label._make, database.rows(_AFTER, {"last": last_id, "most": limit}))]


def all_ids(database: Database) -> set[int]:
    return set(database.column(select(labels.c.id)))


def newest(database: Database, selection: Selection, limit: int | None) -> list[Label]:
    """Settled mail only if it is asked for by its source."""
    ids = select(labels.c.id).where(*_conditions(selection)).order_by(labels.c.id.desc()).limit(limit)
    if not selection.source:
        ids = ids.where(labels.c.source != Source.SETTLED)
    # The ids are picked first, from an index, since a row holds a message.
    query = select(labels).where(labels.c.id.in_(ids)).order_by(labels.c.id.desc())
    return [Label(*row) for row in database.rows(query)]


def count(database: Database, selection: Selection) -> int:
    return database.column(select(func.count(labels.c.id)).where(*_conditions(selection)))[0]


def count_by_source(database: Database, selection: Selection) -> dict[str, int]:
    query = select(labels.c.source, func.count()).where(*_conditions(selection)).group_by(labels.c.source)
    return dict(database.rows(query))


def dissenters(database: Database, selection: Selection, limit: int) -> list[Dissenter]:
    """The mailboxes with most disputed labels among these."""
    counts = select(labels.c.mailbox, func.count()).group_by(labels.c.mailbox)
    disputed = counts.where(*_conditions(selection._replace(disputed=True)))
    worst = dict(database.rows(disputed.order_by(func.count().desc(), labels.c.mailbox).limit(limit)))
    reports = dict(database.rows(counts.where(labels.c.mailbox.in_(worst), *_conditions(selection))))
    return [Dissenter(mailbox, number, reports.get(mailbox, 0)) for mailbox, number in worst.items()]


def reports_on(database: Database, made: Sequence[Decision]) -> list[Said | None]:
    """What each recipient has said of the message since."""
    query = select(*labels.c["identity", "mailbox", *Said._fields]).where(
        labels.c.identity.in_({one.identity for one in made}),
        labels.c.mailbox.in_({one.mailbox for one in made}),
    )
    # With the sources in the query, SQLite would go by their index, and read every report.
    said = {
        (row.identity, row.mailbox): Said(*row[2:]) for row in database.rows(query) if row.source in REPORTS
    }
    return [said.get((one.identity, one.mailbox)) for one in made]


def totals(database: Database) -> Totals:
    groups = labels.c.source, labels.c.spam
    query = select(*groups, func.count().label("labels"), func.max(labels.c.created).label("last"))
    rows = database.rows(query.group_by(*groups))
    said = [row for row in rows if row.source != Source.SETTLED]
    return Totals(
        ham=sum(row.labels for row in said if not row.spam),
        spam=sum(row.labels for row in said if row.spam),
        settled=sum(row.labels for row in rows if row.source == Source.SETTLED),
        last_report=max((row.last for row in said if row.source != Source.TRAIN), default=None),
    )


def reporters_without_mail(database: Database, since: float) -> Sequence[str]:
    """The mailboxes that have reported since then, and for which no message was judged."""
    query = select(labels.c.mailbox).where(
        labels.c.created >= since,
        labels.c.source.in_(REPORTS),
        labels.c.mailbox != SITE,
        ~exists().where(decisions.c.mailbox == labels.c.mailbox),
    )
    return database.column(query.distinct().order_by(labels.c.mailbox))


def reports_by_day(database: Database, first_day: int) -> dict[tuple[int, bool], int]:
    """By day and label."""
    reports = (
        select(day_of(labels.c.created), labels.c.spam)
        .where(labels.c.source.in_(REPORTS), labels.c.created >= first_day * DAY)
        .subquery()
    )
    rows = database.rows(select(reports, func.count()).group_by(*reports.c))
    return {(day, spam): number for day, spam, number in rows}


def _conditions(selection: Selection) -> list[ColumnElement[bool]]:
    tests: tuple[tuple[object, Callable[[Any], ColumnElement[bool]]], ...] = (
        (selection.mailbox, labels.c.mailbox.__eq__),
        (selection.identities, partial(_is_among, labels.c.identity)),
        (selection.ids, partial(_is_among, labels.c.id)),
        (selection.source, labels.c.source.__eq__),
        (selection.sources, labels.c.source.in_),
        (selection.spam, labels.c.spam.__eq__),
        (selection.disputed, labels.c.disputed.__eq__),
        (selection.since, labels.c.created.__ge__),
        (selection.until, labels.c.created.__lt__),
        (selection.before_id, labels.c.id.__lt__),
    )
    return [test(value) for value, test in tests if value is not None]


def _is_among(column: ColumnElement[Any], values: Sequence[object]) -> ColumnElement[bool]:
    """They may be a whole Maildir's, and SQLite takes only 32,766 parameters unless it was built for more."""
    return column.in_(bindparam(None, [*values], column.type, expanding=True, literal_execute=True))
