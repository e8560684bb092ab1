"""Looking back on verdicts and reports, and keeping the verdicts' search index and counts.

A segment is SEGMENT consecutive ids. What lies beyond the last indexed one is read from the log itself.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Integer,
    Select,
    bindparam,
    case,
    cast,
    delete,
    func,
    literal_column,
    select,
    union_all,
)

from spamd import DAY
from spamd.store.database import Database
from spamd.store.records import Decision, Label, Source
from spamd.store.tables import decision_slices, decision_tallies, decisions, feedback

SEGMENT = 8000  # four slices then fill a page of SQLite's
BAND_EDGES = (1e-4, 1e-3, 0.01, 0.05, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999, 0.9999)

_TEXT: ColumnElement[str] = literal_column(
    "mailbox || ' ' || sender || ' ' || subject || '\n' || message_id || ' ' || queue_id || ' ' || scan_id"
)


class Extent(NamedTuple):
    first: int  # id
    indexed: int  # the ids below this are indexed
    end: int  # one more than the last id


class Tally(NamedTuple):
    day: int  # since 1970, in UTC
    verdict: str
    band: int  # how many of BAND_EDGES the probability reaches
    number: int


def extent(database: Database) -> Extent:
    ends = func.min(decisions.c.id), func.max(decision_slices.c.segment), func.max(decisions.c.id)
    with database.read() as connection:
        first, segment, last = connection.execute(
            select(*(select(end).scalar_subquery() for end in ends))
        ).one()
    indexed = 0 if segment is None else (segment + 1) * SEGMENT
    if first is None:
        return Extent(indexed, indexed, indexed)
    return Extent(first, max(indexed, first // SEGMENT * SEGMENT), last + 1)


def newest(database: Database, mailbox: str | None, before: int, limit: int) -> Sequence[int]:
    query = select(decisions.c.id).where(decisions.c.id < before, *_to(mailbox))
    with database.read() as connection:
        return connection.scalars(query.order_by(decisions.c.id.desc()).limit(limit)).all()


def texts(database: Database, ids: Sequence[int], mailbox: str | None = None) -> Sequence[tuple[int, str]]:
    """What a search looks at, newest first: a line of addresses and subject, and a line of ids."""
    query = select(decisions.c.id, _TEXT).where(_among(ids), *_to(mailbox)).order_by(decisions.c.id.desc())
    with database.read() as connection:
        return connection.execute(query).all()


def get(database: Database, ids: Sequence[int]) -> list[tuple[int, Decision]]:
    query = select(decisions).where(_among(ids)).order_by(decisions.c.id.desc())
    with database.read() as connection:
        return [(row[0], Decision(*row[1:])) for row in connection.execute(query)]


def slices(
    database: Database, segments: Sequence[int], numbers: Sequence[int]
) -> Sequence[tuple[int, bytes]]:
    """These slices' bits, each with its segment."""
    table = decision_slices.c
    query = select(table.segment, table.bits).where(table.segment.in_(segments), table.slice.in_(numbers))
    with database.read() as connection:
        return connection.execute(query).all()


def add_segment(database: Database, segment: int, bits: Sequence[bytes]) -> None:
    """Harmless if another node has just done the same."""
    with database.read() as connection:
        counted = connection.execute(_count(_among(range(segment * SEGMENT, (segment + 1) * SEGMENT)))).all()
    new = {
        decision_slices: [{"slice": number, "bits": each} for number, each in enumerate(bits)],
        decision_tallies: [row._asdict() for row in counted],
    }
    with database.write() as connection:
        for table, rows in new.items():
            if rows:
                insertion = database.insert(table).on_conflict_do_nothing()
                connection.execute(insertion, [{"segment": segment, **row} for row in rows])


def drop_segments(database: Database, before: int) -> None:
    """One at a time, so that it works on a nearly full disk."""
    with database.read() as connection:
        oldest = connection.scalar(select(func.min(decision_slices.c.segment)))
    for segment in range(before if oldest is None else oldest, before):
        with database.write() as connection:
            for table in (decision_slices, decision_tallies):
                connection.execute(delete(table).where(table.c.segment == segment))


def tallies(database: Database, first_day: int) -> list[Tally]:
    _, indexed, end = extent(database)
    kept = select(*(decision_tallies.c[name] for name in Tally._fields))
    both = union_all(
        kept.where(decision_tallies.c.segment < indexed // SEGMENT), _count(_among(range(indexed, end)))
    ).subquery()
    groups = both.c.day, both.c.verdict, both.c.band
    query = select(*groups, cast(func.sum(both.c.number), Integer)).where(both.c.day >= first_day)
    with database.read() as connection:
        return [Tally(*row) for row in connection.execute(query.group_by(*groups))]


def newest_reports(database: Database, mailbox: str | None, before: int, limit: int) -> list[Label]:
    query = select(feedback).where(feedback.c.id < before, feedback.c.source != Source.SETTLED)
    if mailbox is not None:
        query = query.where(feedback.c.mailbox == mailbox)
    with database.read() as connection:
        return [Label(*row) for row in connection.execute(query.order_by(feedback.c.id.desc()).limit(limit))]


def reports_by_day(database: Database, first_day: int) -> Mapping[tuple[int, bool], int]:
    """By day and label. Bulk training and settled mail are not reports."""
    sources = [source.value for source in Source if source not in (Source.TRAIN, Source.SETTLED)]
    reports = (
        select(_day(feedback.c.created), feedback.c.spam)
        .where(feedback.c.source.in_(sources), feedback.c.created >= first_day * DAY)
        .subquery()
    )
    with database.read() as connection:
        rows = connection.execute(select(reports, func.count()).group_by(*reports.c))
        return {(day, spam): number for day, spam, number in rows}


def _count(which: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    below = ((decisions.c.probability < edge, band) for band, edge in enumerate(BAND_EDGES))
    band = case(*below, else_=len(BAND_EDGES)).label("band")
    rows = select(_day(decisions.c.created), decisions.c.verdict, band).where(which).subquery()
    return select(rows, func.count().label("number")).group_by(*rows.c)


def _day(seconds: ColumnElement[Any]) -> ColumnElement[int]:
    return cast(func.floor(seconds / DAY), Integer).label("day")


def _among(ids: Sequence[int]) -> ColumnElement[bool]:
    if isinstance(ids, range):
        return decisions.c.id.between(ids.start, ids.stop - 1)
    return decisions.c.id.in_(bindparam("ids", ids, expanding=True, literal_execute=True))


def _to(mailbox: str | None) -> list[ColumnElement[bool]]:
    return [] if mailbox is None else [decisions.c.mailbox == mailbox]
