"""Held mail."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, insert, select, update

from spamd.records import Held
from spamd.store.database import Database
from spamd.store.tables import held, held_messages, leases

CLAIM_SECONDS = 900  # longer than a delivery may take; after a crash the message is free again then


def add(database: Database, raw: bytes, claims: Sequence[Held], sketch: bytes | None = None) -> None:
    with database.write() as connection:
        connection.execute(insert(held_messages).values(scan_id=claims[0].scan_id, sketch=sketch, raw=raw))
        rows = [{name: value for name, value in claim._asdict().items() if name != "id"} for claim in claims]
        connection.execute(insert(held), rows)


def is_on_its_way_out(database: Database, identity: str, now: float) -> bool:
    query = select(held.c.id).where(held.c.identity == identity, held.c.claimed_until > now).limit(1)
    return bool(database.rows(query))


def get(database: Database, held_id: int, mailbox: str | None = None) -> tuple[Held, bytes] | None:
    """With a mailbox, only if it is held for that one."""
    query = select(held, held_messages.c.raw).join(held_messages).where(held.c.id == held_id, *_of(mailbox))
    with database.read() as connection:
        row = connection.execute(query).first() if 0 < held_id < 2**63 else None
    return (Held(*row[:-1]), row.raw) if row else None


def listing(
    database: Database, mailbox: str | None = None, offset: int = 0, limit: int | None = None
) -> list[Held]:
    """A mailbox's, likeliest ham first, or everybody's, newest first."""
    order = (held.c.id.desc(),) if mailbox is None else (held.c.probability, held.c.id)
    return [Held(*row) for row in database.rows(_page(select(held), mailbox, order, offset, limit))]


def with_sketches(
    database: Database, mailbox: str | None, offset: int, limit: int
) -> list[tuple[Held, bytes | None]]:
    """Newest first."""
    both = select(held, held_messages.c.sketch).join(held_messages)
    rows = database.rows(_page(both, mailbox, (held.c.id.desc(),), offset, limit))
    return [(Held(*row[:-1]), row[-1]) for row in rows]


def ids_by_scan(database: Database, scan_ids: Sequence[str]) -> dict[tuple[str, str], int]:
    """By scan id and mailbox."""
    query = select(held.c.scan_id, held.c.mailbox, held.c.id).where(held.c.scan_id.in_(scan_ids))
    return {(row.scan_id, row.mailbox): row.id for row in database.rows(query)}


def of_scans(database: Database, scan_ids: Sequence[str]) -> list[Held]:
    return [*map(Held._make, database.rows(select(held).where(held.c.scan_id.in_(scan_ids))))]


def count(database: Database, mailbox: str | None = None) -> int:
    return database.column(select(func.count()).select_from(held).where(*_of(mailbox)))[0]


def untold_backlog(database: Database) -> tuple[int, float | None]:
    """How many are in no digest yet, and when the oldest of them came."""
    query = select(func.count(), func.min(held.c.created)).where(~held.c.told)
    return database.rows(query)[0]


def untold_mailboxes(database: Database, lease_prefix: str, now: float, seconds: float) -> Sequence[str]:
    """Those with untold mail, unless the lease of this prefix and their name is running."""
    is_running = (leases.c.expires > now) & (leases.c.expires <= now + seconds)
    waiting = exists().where(leases.c.name == lease_prefix + held.c.mailbox, is_running)
    return database.column(select(held.c.mailbox).where(~held.c.told, ~waiting).distinct())


def untold(database: Database, mailbox: str) -> list[Held]:
    """Likeliest ham first."""
    return [claim for claim in listing(database, mailbox) if not claim.told]


def mark_told(database: Database, ids: Sequence[int]) -> None:
    with database.write() as connection:
        for start in range(0, len(ids), 1000):
            connection.execute(update(held).where(held.c.id.in_(ids[start : start + 1000])).values(told=True))


def expired(database: Database, before: float) -> Sequence[int]:
    return database.column(select(held.c.id).where(held.c.created < before).order_by(held.c.created))


def claim(database: Database, held_id: int, now: float) -> bool:
    """Only one of several who would deliver a message at once gets True."""
    free = update(held).where(held.c.id == held_id, held.c.claimed_until <= now)
    return database.change(free.values(claimed_until=now + CLAIM_SECONDS)) == 1


def unclaim(database: Database, held_id: int) -> None:
    database.change(update(held).where(held.c.id == held_id).values(claimed_until=0))


def remove(database: Database, held_id: int) -> None:
    _remove(database, held.c.id == held_id)


def withdraw(database: Database, scan_id: str) -> None:
    _remove(database, held.c.scan_id == scan_id)


def _remove(database: Database, which: ColumnElement[bool]) -> None:
    with database.write() as connection:
        message = held_messages.c.scan_id
        # Locked first, or two who remove its last two claims at once would each leave it to the other.
        holders = select(message).where(message.in_(select(held.c.scan_id).where(which)))
        scan_ids = connection.scalars(holders.with_for_update()).all()
        connection.execute(delete(held).where(which))
        is_unclaimed = ~exists().where(held.c.scan_id == message)
        connection.execute(delete(held_messages).where(message.in_(scan_ids), is_unclaimed))


def _page(query: Any, mailbox: str | None, order: Sequence[Any], offset: int, limit: int | None) -> Any:
    # The ids are picked first, so that the rows that are skipped are never read.
    ids = select(held.c.id).where(*_of(mailbox)).order_by(*order).offset(offset).limit(limit)
    return query.where(held.c.id.in_(ids)).order_by(*order)


def _of(mailbox: str | None) -> list[ColumnElement[bool]]:
    return [] if mailbox is None else [held.c.mailbox == mailbox]
