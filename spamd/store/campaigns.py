"""The campaigns of held mail. A message joins one when it is held, so that no page has to compare them."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update

from spamd.model.clustering import Likeness
from spamd.records import Held
from spamd.store.database import Database
from spamd.store.tables import campaign_keys, held, held_messages

is_shown = held.c.hidden.is_not(True)  # for `NOT hidden`, SQLite would pass over every better index

_IS_OURS = campaign_keys.c.key.in_(bindparam("keys", expanding=True))
_OWNERS = select(campaign_keys.c.campaign).where(_IS_OURS).distinct().subquery()
_ANY_SKETCH = select(held_messages.c.sketch).join(held).limit(1)
_CANDIDATES = select(_OWNERS, _ANY_SKETCH.where(held.c.campaign == _OWNERS.c.campaign).scalar_subquery())
_TAKE_OVER = (
    update(campaign_keys)
    .where(_IS_OURS, campaign_keys.c.campaign.in_(bindparam("empty", expanding=True)))
    .values(campaign=bindparam("chosen"))
)


def join(
    database: Database, connection: Connection, scan_id: str, likeness: Likeness | None, now: float
) -> tuple[str, bytes | None]:
    """The campaign of a message that is being held, and the sketch of that campaign's first message."""
    if likeness is None:
        return scan_id, None
    # Written first, and in order: of two copies that come at once, one waits here and then sees the other.
    upsert = database.insert(campaign_keys)
    upsert = upsert.on_conflict_do_update(index_elements=["key"], set_={"seen": upsert.excluded.seen})
    connection.execute(upsert, [{"key": key, "campaign": scan_id, "seen": now} for key in likeness.keys])
    candidates = connection.execute(_CANDIDATES, {"keys": likeness.keys}).all()
    live = [(name, sketch) for name, sketch in candidates if sketch and name != scan_id]
    place = likeness.nearest([sketch for _, sketch in live])
    chosen, sketch = (scan_id, likeness.sketch) if place is None else live[place]
    if empty := {name for name, _ in candidates} - {name for name, _ in live} - {chosen}:
        connection.execute(_TAKE_OVER, {"keys": likeness.keys, "empty": [*empty], "chosen": chosen})
    return chosen, sketch


def sizes(database: Database, mailbox: str | None) -> list[tuple[str, int]]:
    """The name and size of each that has several messages on show, largest first."""
    size = func.count()
    query = select(held.c.campaign, size).where(*_shown(mailbox)).group_by(held.c.campaign).having(size > 1)
    return [
        (name, number) for name, number in database.rows(query.order_by(size.desc(), held.c.campaign)) if name
    ]


def member_ids(database: Database, name: str, mailbox: str | None, limit: int | None = None) -> list[int]:
    """Newest first."""
    query = select(held.c.id).where(held.c.campaign == name, *_shown(mailbox))
    return database.column(query.order_by(held.c.id.desc()).limit(limit))


def sketches(database: Database, members: Collection[Held]) -> dict[str, bytes]:
    """By scan id."""
    name = held_messages.c.scan_id
    query = select(name, held_messages.c.sketch).where(name.in_([claim.scan_id for claim in members]))
    return {scan_id: sketch for scan_id, sketch in database.rows(query) if sketch}


def prune(database: Database, before: float) -> None:
    database.delete_in_lots(campaign_keys.c.key, campaign_keys.c.seen < before)


def _shown(mailbox: str | None) -> Sequence[ColumnElement[bool]]:
    return [is_shown, *([] if mailbox is None else [held.c.mailbox == mailbox])]
