"""What was done to held mail. A step is committed together with the change that it records."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, exists, insert, select, update

from spamd.records import Fate, Step
from spamd.store import held as held_mail
from spamd.store.database import Database
from spamd.store.held import in_lots
from spamd.store.tables import fates, held

_STEPS = select(*fates.c[Step._fields]).order_by(fates.c.id)


def set_hidden(database: Database, steps: Sequence[Step]) -> set[int]:
    """Hides mail or brings it back, as the steps all say. Gives the ids of what this changed."""
    changed: set[int] = set()
    for lot in in_lots(steps):
        with database.write() as connection:
            ids = [step.held_id for step in lot]
            changed |= held_mail.set_hidden(connection, ids, lot[0].fate != Fate.RESTORED, lot[0].created)
            _add(connection, [step for step in lot if step.held_id in changed])
    return changed


def remove_delivered(database: Database, steps: Sequence[Step]) -> None:
    with database.write() as connection:
        held_mail.remove_where(connection, held.c.id.in_([step.held_id for step in steps]))
        _add(connection, steps)


def _add(connection: Connection, steps: Sequence[Step]) -> None:
    if steps:
        connection.execute(insert(fates), [step._asdict() for step in steps])


def note_labels(database: Database, deed: str, labels: Sequence[tuple[str, int, int, str]]) -> None:
    """Each is a step's scan id, held id, label and earlier label."""
    is_it = fates.c.scan_id == bindparam("scan"), fates.c.held_id == bindparam("claim"), fates.c.deed == deed
    values = [dict(zip(("scan", "claim", "label", "earlier"), one, strict=True)) for one in labels]
    if values:
        database.change(update(fates).where(*is_it), values)


def of_scans(database: Database, scan_ids: Sequence[str]) -> list[Step]:
    """Each message's, oldest first."""
    queries = (_STEPS.where(fates.c.scan_id.in_(lot)) for lot in in_lots([*set(scan_ids)]))
    return [Step(*row) for query in queries for row in database.rows(query)]


def of_deed(database: Database, deed: str, mailbox: str | None) -> list[Step]:
    steps = map(Step._make, database.rows(_STEPS.where(fates.c.deed == deed)))
    return [step for step in steps if mailbox in (None, step.mailbox)]


def restored_since(database: Database, since: float) -> set[int]:
    query = select(fates.c.held_id).where(fates.c.created > since, fates.c.fate == Fate.RESTORED.value)
    return set(database.column(query))


def prune(database: Database, before: float) -> None:
    """Those of mail that is still stored stay, since bringing it back needs them."""
    database.delete_in_lots(
        fates.c.id, (fates.c.created < before) & ~exists().where(held.c.id == fates.c.held_id)
    )
