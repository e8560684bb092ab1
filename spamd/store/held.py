"""Held mail. What is hidden is in no count, list or digest, unless it is asked for."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, delete, exists, func, insert, select, update

from spamd import DAY
from spamd.model.clustering import Likeness
from spamd.records import Held
from spamd.store import campaigns
from spamd.store.campaigns import is_shown
from spamd.store.database import Database
from spamd.store.tables import decisions, fates, held, held_messages, leases

CLAIM_SECONDS = 900  # longer than a delivery may take; after a crash the message is free again then
HIDDEN_SECONDS = DAY  # for which hidden mail is kept at least, however old it is
LOT_ROWS, LOT_BYTES = 1000, 16 * 2**20

Item = TypeVar("Item")


class Decided(NamedTuple):
    """What is needed of a held message's decision."""

    arrival: str


def in_lots(items: Sequence[Item], size: int = LOT_ROWS) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def add(database: Database, raw: bytes, claims: Sequence[Held], likeness: Likeness | None = None) -> None:
    scan_id, now = claims[0].scan_id, claims[0].created
    with database.write() as connection:
        campaign, sketch = campaigns.join(database, connection, scan_id, likeness, now)
        connection.execute(insert(held_messages), {"scan_id": scan_id, "sketch": sketch, "raw": raw})
        rows = [claim._replace(campaign=campaign)._asdict() for claim in claims]
        connection.execute(insert(held), [{name: row[name] for name in Held._fields[1:]} for row in rows])


def without_campaign(database: Database, limit: int) -> list[Held]:
    """What an older release has held."""
    return _claims(database, select(held).where(held.c.campaign == "").limit(limit))


def complete(database: Database, claim: Held, likeness: Likeness | None) -> None:
    """Gives such a message its campaign, and this claim's account of its sender."""
    with database.write() as connection:
        campaign, sketch = campaigns.join(database, connection, claim.scan_id, likeness, claim.created)
        message = update(held_messages).where(held_messages.c.scan_id == claim.scan_id)
        connection.execute(message.values(sketch=sketch))
        known = {"campaign": campaign, "sender_name": claim.sender_name, "authenticated": claim.authenticated}
        connection.execute(update(held).where(held.c.scan_id == claim.scan_id).values(known))


def is_on_its_way_out(database: Database, identity: str, now: float) -> bool:
    query = select(held.c.id).where(held.c.identity == identity, held.c.claimed_until > now).limit(1)
    return bool(database.rows(query))


def get(database: Database, held_id: int, mailbox: str | None = None) -> tuple[Held, bytes] | None:
    """With a mailbox, only if it is held for that one. It may be hidden."""
    query = select(held, held_messages.c.raw).join(held_messages).where(held.c.id == held_id, *_of(mailbox))
    with database.read() as connection:
        row = connection.execute(query).first() if 0 < held_id < 2**63 else None
    return (Held(*row[:-1]), row.raw) if row else None


def by_ids(database: Database, ids: Sequence[int], mailbox: str | None) -> list[Held]:
    """Those that are still stored, hidden or not, in the order given and each once."""
    wanted = [one for one in dict.fromkeys(ids) if 0 < one < 2**63]
    queries = (select(held).where(held.c.id.in_(lot)) for lot in in_lots(wanted))
    found = {claim.id: claim for query in queries for claim in _claims(database, query)}
    return [found[one] for one in wanted if one in found and mailbox in (None, found[one].mailbox)]


def with_raws(database: Database, claims: Sequence[Held], most: int) -> Iterator[list[tuple[Held, bytes]]]:
    """In lots that fit in memory. One that has gone meanwhile is left out."""
    name = held_messages.c.scan_id
    for lot in in_lots(claims, most):
        sizes = select(func.max(func.length(held_messages.c.raw))).where(name.in_(_scans(lot)))
        for part in in_lots(lot, LOT_BYTES // (database.column(sizes)[0] or 1) + 1):
            raws = dict(database.rows(select(name, held_messages.c.raw).where(name.in_(_scans(part)))))
            yield [(claim, raws[claim.scan_id]) for claim in part if claim.scan_id in raws]


def decided(database: Database, claims: Sequence[Held]) -> dict[tuple[str, str], Decided]:
    """By scan id and mailbox, for as long as their decisions are kept."""
    query = select(*decisions.c["scan_id", "mailbox", *Decided._fields]).where(
        decisions.c.identity.in_({claim.identity for claim in claims}),
        decisions.c.scan_id.in_(_scans(claims)),
    )
    return {(row.scan_id, row.mailbox): Decided(*row[2:]) for row in database.rows(query)}


def decision_ids(database: Database, claim: Held) -> dict[str, int]:
    """By recipient, of those that held this message for this mailbox."""
    query = select(*decisions.c["recipient", "id"]).filter_by(
        identity=claim.identity, scan_id=claim.scan_id, mailbox=claim.mailbox, action="hold"
    )
    return dict(database.rows(query))


def listing(
    database: Database,
    mailbox: str | None = None,
    offset: int = 0,
    limit: int | None = None,
    *,
    hidden: bool = False,
) -> list[Held]:
    """A mailbox's, likeliest ham first, or everybody's, newest first."""
    order = (held.c.id.desc(),) if mailbox is None else (held.c.probability, held.c.id)
    # The ids are picked first, so that the rows that are skipped are never read.
    ids = select(held.c.id).where(*_of(mailbox), held.c.hidden == hidden).order_by(*order)
    return _claims(
        database, select(held).where(held.c.id.in_(ids.offset(offset).limit(limit))).order_by(*order)
    )


def of_scans(database: Database, scan_ids: Sequence[str]) -> list[Held]:
    return _claims(database, select(held).where(held.c.scan_id.in_(scan_ids)))


def count(database: Database, mailbox: str | None = None, *, hidden: bool = False) -> int:
    query = select(func.count()).select_from(held).where(*_of(mailbox), held.c.hidden == hidden)
    return database.column(query)[0]


def untold_backlog(database: Database) -> tuple[int, float | None]:
    """How many are in no digest yet, and when the oldest of them came."""
    query = select(func.count(), func.min(held.c.created)).where(~held.c.told, is_shown)
    return database.rows(query)[0]


def untold_mailboxes(database: Database, lease_prefix: str, now: float, seconds: float) -> Sequence[str]:
    """Those with untold mail, unless the lease of this prefix and their name is running."""
    is_running = (leases.c.expires > now) & (leases.c.expires <= now + seconds)
    waiting = exists().where(leases.c.name == lease_prefix + held.c.mailbox, is_running)
    return database.column(select(held.c.mailbox).where(~held.c.told, is_shown, ~waiting).distinct())


def untold(database: Database, mailbox: str) -> list[Held]:
    """Likeliest ham first."""
    return [claim for claim in listing(database, mailbox) if not claim.told]


def mark_told(database: Database, ids: Sequence[int]) -> None:
    with database.write() as connection:
        for lot in in_lots(ids):
            connection.execute(update(held).where(held.c.id.in_(lot)).values(told=True))


def claim(database: Database, ids: Sequence[int], now: float) -> set[int]:
    """Of several who would deliver a message at once, only one gets its id."""
    with database.write() as connection:
        free = _lock_free(connection, ids, now, hidden=False)
        connection.execute(update(held).where(held.c.id.in_(free)).values(claimed_until=now + CLAIM_SECONDS))
    return set(free)


def unclaim(database: Database, ids: Sequence[int]) -> None:
    database.change(update(held).where(held.c.id.in_(ids)).values(claimed_until=0))


def set_hidden(connection: Connection, ids: Sequence[int], hidden: bool, now: float) -> set[int]:
    """Gives those that this changed. Mail that is being delivered cannot be hidden."""
    changed = _lock_free(connection, ids, now, hidden=not hidden)
    connection.execute(update(held).where(held.c.id.in_(changed)).values(hidden=hidden))
    return set(changed)


def _lock_free(connection: Connection, ids: Sequence[int], now: float, *, hidden: bool) -> list[int]:
    query = select(*held.c["id", "hidden"]).where(held.c.id.in_(ids), held.c.claimed_until <= now)
    rows = connection.execute(query.order_by(held.c.id).with_for_update())
    return [row.id for row in rows if row.hidden == hidden]


def withdraw(database: Database, scan_id: str) -> None:
    with database.write() as connection:
        remove_where(connection, held.c.scan_id == scan_id)


def remove_hidden(database: Database, before: float, now: float) -> None:
    """What came before that time, unless it was hidden so lately that the click may yet be undone."""
    is_its_step = (fates.c.scan_id == held.c.scan_id) & (fates.c.held_id == held.c.id)
    is_fresh = exists().where(is_its_step, fates.c.created > now - HIDDEN_SECONDS)
    is_due = held.c.hidden & (held.c.created < before) & ~is_fresh
    for lot in in_lots(database.column(select(held.c.id).where(is_due)), 100):
        with database.write() as connection:
            remove_where(connection, held.c.id.in_(lot) & is_due)


def remove_where(connection: Connection, which: ColumnElement[bool]) -> None:
    message = held_messages.c.scan_id
    # Locked first, or two who remove its last two claims at once would each leave it to the other.
    holders = select(message).where(message.in_(select(held.c.scan_id).where(which))).order_by(message)
    scan_ids = connection.scalars(holders.with_for_update()).all()
    connection.execute(delete(held).where(which))
    is_unclaimed = ~exists().where(held.c.scan_id == message)
    connection.execute(delete(held_messages).where(message.in_(scan_ids), is_unclaimed))


def _claims(database: Database, query: Select[Any]) -> list[Held]:
    return [*map(Held._make, database.rows(query))]


def _scans(claims: Sequence[Held]) -> set[str]:
    return {claim.scan_id for claim in claims}


def _of(mailbox: str | None) -> list[ColumnElement[bool]]:
    return [] if mailbox is None else [held.c.mailbox == mailbox]
