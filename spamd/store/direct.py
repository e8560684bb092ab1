"""One look at the default SQLite database without SQLAlchemy, whose import is half of a short command."""

import sqlite3
from contextlib import closing

from spamd.config import Settings
from spamd.store.records import REVISION, SQLITE_NAME, Progress


def glance(settings: Settings) -> Progress | None:
    """None if it takes the real store to tell."""
    if settings.database_url:
        return None
    address = f"{(settings.state_dir / SQLITE_NAME).absolute().as_uri()}?mode=rw"
    query = f"SELECT {', '.join(Progress._fields)} FROM progress, alembic_version WHERE version_num = ?"
    try:
        with closing(sqlite3.connect(address, timeout=0.1, uri=True)) as connection:
            row = connection.execute(query, (REVISION,)).fetchone()
    except sqlite3.Error:
        return None
    return Progress._make(row) if row else None
