"""What was done to held mail."""

from collections.abc import Sequence

from sqlalchemy import select

from spamd.records import Step
from spamd.store.database import Database
from spamd.store.tables import fates

_STEPS = select(*fates.c[Step._fields]).order_by(fates.c.id)


def of_scans(database: Database, scan_ids: Sequence[str]) -> list[Step]:
    """Oldest first."""
    return [*map(Step._make, database.rows(_STEPS.where(fates.c.scan_id.in_(scan_ids))))]
