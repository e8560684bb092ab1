"""Decisions that were made beside another filter, with what people said of those messages."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select

from spamd.records import Decision, Source
from spamd.store.database import Database
from spamd.store.tables import decisions, labels

_NO_REPORTS = (Source.TRAIN.value, Source.SETTLED.value)  # training only repeats where mail was put
_OURS, _THEIRS = decisions.c.verdict != "ham", decisions.c.rival == "spam"


def counts(database: Database, since: float, mailbox: str | None) -> Sequence[Any]:
    """Rows of: whether spamd flagged it, the other filter's word, the report or None, and how many."""
    rows = _of_trial(select(_OURS.label("ours"), decisions.c.rival, _report()), since, mailbox).subquery()
    return database.rows(select(rows, func.count()).group_by(*rows.c))


def disagreements(
    database: Database, since: float, mailbox: str | None, limit: int
) -> list[tuple[Decision, bool | None]]:
    """Newest first, each with its report."""
    query = _of_trial(select(decisions, _report()), since, mailbox).where(_OURS != _THEIRS)
    rows = database.rows(query.order_by(decisions.c.id.desc()).limit(limit))
    return [(Decision(*row[1:-1]), row[-1]) for row in rows]


def _of_trial(query: Select[*tuple[Any, ...]], since: float, mailbox: str | None) -> Select[*tuple[Any, ...]]:
    query = query.where(decisions.c.rival != "", decisions.c.created >= since)
    return query if mailbox is None else query.where(decisions.c.mailbox == mailbox)


def _report() -> ColumnElement[bool]:
    """The recipient's; or else that of the administrator, or of somebody who got it through a list."""
    theirs = decisions.alias()
    has_own = exists().where(theirs.c.identity == labels.c.identity, theirs.c.mailbox == labels.c.mailbox)
    own, others = (
        select(labels.c.spam)
        .where(labels.c.identity == decisions.c.identity, whose, labels.c.source.not_in(_NO_REPORTS))
        .order_by(labels.c.id.desc())
        .limit(1)
        .scalar_subquery()
        for whose in (labels.c.mailbox == decisions.c.mailbox, ~has_own)
    )
    return func.coalesce(own, others).label("report")
