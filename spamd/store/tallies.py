"""Counts of the decisions, for the charts.

A segment is SEGMENT consecutive ids. What lies beyond the last counted one is read from the log itself.
"""

from typing import Any

from sqlalchemy import ColumnElement, Integer, Select, case, cast, delete, func, select, union_all

from spamd import DAY
from spamd.records import BAND_EDGES, Tally
from spamd.store.database import Database
from spamd.store.tables import decision_tallies, decisions

SEGMENT = 8000


def update(database: Database) -> None:
    """Counts the segments that have filled up, and drops those that were pruned. Harmless twice."""
    first, counted, end = _extent(database)
    database.change(delete(decision_tallies).where(decision_tallies.c.segment < first // SEGMENT))
    for segment in range(counted // SEGMENT, end // SEGMENT):
        rows = database.rows(_count(segment * SEGMENT, (segment + 1) * SEGMENT))
        if rows:
            with database.write() as connection:
                insertion = database.insert(decision_tallies).on_conflict_do_nothing()
                connection.execute(insertion, [{"segment": segment, **row._asdict()} for row in rows])


def since(database: Database, first_day: int) -> list[Tally]:
    _, counted, end = _extent(database)
    kept = select(*decision_tallies.c[Tally._fields]).where(decision_tallies.c.segment < counted // SEGMENT)
    both = union_all(kept, _count(counted, end)).subquery()
    groups = both.c.day, both.c.verdict, both.c.band
    query = select(*groups, cast(func.sum(both.c.number), Integer)).where(both.c.day >= first_day)
    return [Tally(*row) for row in database.rows(query.group_by(*groups))]


def day_of(seconds: ColumnElement[Any]) -> ColumnElement[int]:
    return cast(func.floor(seconds / DAY), Integer).label("day")


def _extent(database: Database) -> tuple[int, int, int]:
    """The first id, the first that is not counted yet, and one more than the last."""
    ends = func.min(decisions.c.id), func.max(decision_tallies.c.segment), func.max(decisions.c.id)
    [(first, segment, last)] = database.rows(select(*(select(end).scalar_subquery() for end in ends)))
    counted = 0 if segment is None else (segment + 1) * SEGMENT
    if first is None:
        return counted, counted, counted
    return first, max(counted, first // SEGMENT * SEGMENT), last + 1


def _count(start: int, end: int) -> Select[*tuple[Any, ...]]:
    below = ((decisions.c.probability < edge, band) for band, edge in enumerate(BAND_EDGES))
    band = case(*below, else_=len(BAND_EDGES)).label("band")
    rows = select(day_of(decisions.c.created), decisions.c.verdict, band)
    among = rows.where(decisions.c.id.between(start, end - 1)).subquery()
    return select(among, func.count().label("number")).group_by(*among.c)
