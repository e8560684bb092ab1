"""Backups. One is a gzipped SQLite database in spamd's own schema, whichever database it came from.

So it carries its format's revision, and the migrations that bring an old database up to date do the
same for an old backup. Neither direction changes its target unless it succeeds.
"""

import gzip
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from sqlalchemy import Connection, LargeBinary, Table, delete, func, insert, select, text, update

from spamd import SpamdError, StoreError
from spamd.config import Settings
from spamd.files import sync
from spamd.store import tables
from spamd.store.database import Database, NewerFormat
from spamd.store.direct import SQLITE_NAME

Counts = dict[str, int]  # rows, by table

_BATCH_BYTES, _BATCH_ROWS = 8 * 2**20, 2000
_SQLITE_START = b"SQLite format 3\0"
_MADE_BY_ITSELF = (tables.progress, tables.leases, tables.secrets)  # even an unused site has these rows


def write(database: Database, path: Path) -> Counts:
    """Saves the database as it is at one moment, while it stays in use."""
    with _scratch_folder(path.parent) as folder:
        with closing(Database(Settings(state_dir=folder), durable=False)) as copy:
            with database.read(snapshot=True) as source, copy.write() as target:
                counts = _replace_rows(source, target)
            with suppress(StoreError):  # what was forgotten meanwhile had to stay on disk for this reader
                database.scrub()
            _check(copy)
        packed = folder / "packed"
        packed.touch(mode=0o600)
        with (folder / SQLITE_NAME).open("rb") as plain, gzip.open(packed, "wb", compresslevel=1) as file:
            shutil.copyfileobj(plain, file)
        sync(packed)
        with Path(os.devnull).open("wb") as nowhere:
            _unpack(packed, nowhere)
        packed.replace(path)
        sync(path.parent)
    return counts


@contextmanager
def opened(path: Path, scratch: Path) -> Iterator[Database]:
    """A checked copy of the backup in today's format, in a passing folder under `scratch`."""
    with _scratch_folder(scratch) as folder:
        with (folder / SQLITE_NAME).open("wb") as plain:
            _unpack(path, plain)
        with closing(Database(Settings(state_dir=folder), durable=False)) as copy:
            try:
                if copy.revision() is None:
                    raise SpamdError(f"{path} is not a backup made by `spamd backup`")
                _check(copy)
            except NewerFormat as error:
                raise NewerFormat(str(path), error.revision) from None
            except StoreError as error:
                raise SpamdError(f"cannot read the backup {path}: {error}") from None
            yield copy


def restore(saved: Database, database: Database, *, replace: bool) -> Counts:
    """In one transaction. Without `replace`, only into a database that holds nothing."""
    with saved.read(snapshot=True) as source, database.write() as target:
        if not database.is_sqlite:
            names = ", ".join(tables.metadata.tables)
            target.execute(text(f"LOCK TABLE progress, {names} IN EXCLUSIVE MODE"))
        if not replace and any(_count(target).values()):
            raise SpamdError(f"{database.name} has come into use meanwhile; nothing was changed")
        counts = _replace_rows(source, target)
        # Under a new name, no node can take its cached model for a model of these labels.
        target.execute(update(tables.progress).values(site=secrets.randbits(62) + 1))
    with suppress(StoreError):  # the restore itself is committed
        database.scrub()
    return counts


def contents(database: Database) -> Counts:
    with database.read(snapshot=True) as connection:
        return _count(connection)


def _count(connection: Connection) -> Counts:
    counted = (table for table in tables.metadata.sorted_tables if table not in _MADE_BY_ITSELF)
    return {table.name: _rows_in(connection, table) for table in counted}


def _rows_in(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.count()).select_from(table)) or 0


def _replace_rows(source: Connection, target: Connection) -> Counts:
    for table in reversed(tables.metadata.sorted_tables):
        target.execute(delete(table))
    for table in tables.metadata.sorted_tables:
        query = select(table).execution_options(yield_per=_batch_length(source, table))
        with source.execute(query) as rows:
            for batch in rows.partitions():
                target.execute(insert(table), [row._asdict() for row in batch])
        if _rows_in(source, table) != _rows_in(target, table):
            raise SpamdError(f"the copy of the table {table.name} is not complete; nothing was changed")
        if table.autoincrement_column is not None:
            _continue_ids(target, table, max(_last_id(source, table), _last_id(target, table)))
    return _count(target)


def _batch_length(connection: Connection, table: Table) -> int:
    blobs = (column for column in table.columns if isinstance(column.type, LargeBinary))
    widest = sum(connection.scalar(select(func.max(func.length(column)))) or 0 for column in blobs)
    return min(_BATCH_BYTES // (widest + 1) + 1, _BATCH_ROWS)


def _last_id(connection: Connection, table: Table) -> int:
    """The highest ever given out, whose row may be gone."""
    if connection.dialect.name == "sqlite":
        counter = text("SELECT seq FROM sqlite_sequence WHERE name = :table")
    else:
        counter = text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))")
    highest = connection.scalar(select(func.max(table.c.id)))
    return max(connection.scalar(counter, {"table": table.name}) or 0, highest or 0)


def _continue_ids(connection: Connection, table: Table, last_id: int) -> None:
    values = {"table": table.name, "last": last_id}
    if connection.dialect.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
        connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
    elif last_id:
        connection.execute(text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"), values)


def _check(copy: Database) -> None:
    if damage := copy.damage():
        raise StoreError(f"it is damaged: {damage}")


def _unpack(path: Path, plain: BinaryIO) -> None:
    """Reading to the end checks gzip's length and checksum."""
    with path.open("rb") as packed, gzip.open(packed) as file:
        is_gzip = packed.peek(2)[:2] == b"\x1f\x8b"
        try:
            if not is_gzip or file.read(len(_SQLITE_START)) != _SQLITE_START:
                raise SpamdError(f"{path} is not a backup made by `spamd backup`")
            plain.write(_SQLITE_START)
            shutil.copyfileobj(file, plain)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise SpamdError(f"the backup {path} is damaged or incomplete: {error}") from None


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    try:
        scratch = TemporaryDirectory(prefix=".spamd-backup-", dir=parent)
    except OSError as error:
        raise SpamdError(f"cannot write in {parent}: {error.strerror}") from None
    with scratch as name:
        yield Path(name)
