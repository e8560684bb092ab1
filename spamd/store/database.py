"""Connections and transactions, on SQLite or PostgreSQL. Every failure is a StoreError.

Opening a database does not touch it, so a daemon can start while its database is down.
The first transaction brings the schema up to date.
"""

import fcntl
import math
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Executable,
    Table,
    create_engine,
    delete,
    event,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from spamd import SpamdError, StoreError
from spamd.config import Settings
from spamd.files import make_state_dir, open_private, shipped, try_lock
from spamd.store import postgresql
from spamd.store.direct import REVISION, SQLITE_NAME, Rows

_ROWS_PER_DELETION = 2000  # small enough to commit on a nearly full disk, and to keep no writer waiting
PATIENCE_SECONDS = 10
_SCRUB_SECONDS = 0.05  # for which one try keeps writers waiting for a reader


class NewerFormat(SpamdError):
    def __init__(self, name: str, revision: str) -> None:
        super().__init__(
            f"{name} was written by a newer release of spamd (format {revision}; this one "
            f"reads up to {REVISION}). Upgrade spamd; nothing was changed."
        )
        self.revision = revision


class Database:
    def __init__(self, settings: Settings, *, durable: bool = True) -> None:
        make_state_dir(settings.state_dir)
        self.url = _url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.name = self.url.render_as_string(hide_password=True).partition("?")[0]
        self._durable = durable
        self._migrated = False
        if self.is_sqlite:
            options = {"timeout": PATIENCE_SECONDS, "isolation_level": None}
            self.engine = create_engine(self.url, connect_args=options, hide_parameters=True)
            event.listen(self.engine, "connect", self._prepare_sqlite)
            return
        try:
            self.engine = postgresql.make_engine(self.url, PATIENCE_SECONDS)
        except ImportError:
            raise SpamdError('PostgreSQL needs its driver: pip install ".[postgresql]"') from None

    def close(self) -> None:
        """Also needed before a fork. The next transaction connects again."""
        self.engine.dispose()

    @contextmanager
    def read(self, *, snapshot: bool = False) -> Iterator[Connection]:
        """With `snapshot`, all its queries see the database as it was at the first."""
        self.migrate()
        with self._connect() as connection:
            if snapshot:
                isolate = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
                connection.exec_driver_sql(isolate)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        self.migrate()
        with self._transaction() as connection:
            yield connection

    def rows(self, query: Executable, values: Mapping[str, object] | None = None) -> Sequence[Any]:
        with self.read() as connection:
            return connection.execute(query, values).all()

    def column(self, query: Executable) -> list[Any]:
        return [row[0] for row in self.rows(query)]

    def query(self, sql: str, values: Mapping[str, object], *, migrate: bool = True) -> Rows:
        with self.read() if migrate else self._connect() as connection:
            if self.is_sqlite:  # which reads :names itself, and there may be hundreds
                return connection.exec_driver_sql(sql, dict(values)).all()
            return connection.execute(text(sql), values).all()

    def change(self, statement: Executable, values: Sequence[Mapping[str, object]] | None = None) -> int:
        """Commits one statement, and returns how many rows it changed."""
        with self.write() as connection:
            return connection.execute(statement, values).rowcount

    def delete_in_lots(self, key: ColumnElement[Any], condition: ColumnElement[bool]) -> None:
        lot = select(key).where(condition).limit(_ROWS_PER_DELETION)
        while self.change(delete(key.table).where(key.in_(lot))) == _ROWS_PER_DELETION:
            time.sleep(0.005)

    def insert(self, table: Table) -> Any:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return import_module(f"sqlalchemy.dialects.{self.engine.name}").insert(table)

    def scrub(self, patience: float = 1) -> bool:
        """Empties SQLite's write-ahead log, which still holds deleted rows. Writers go on between tries.

        False if a reader still needs it. A backup empties it when it ends, and the daemon every minute.
        """
        deadline = time.monotonic() + patience
        while self.is_sqlite and not self._empty_log():
            if time.monotonic() >= deadline:
                return False
            time.sleep(4 * _SCRUB_SECONDS)
        return True

    def vacuum(self, tables: Sequence[Table], seconds: float = math.inf) -> bool:
        """SQLite writes its file anew, since rows that it has moved leave copies that no deletion reaches.
        Writers wait meanwhile, so it gives up, with False, if it has not read it all within `seconds`.

        PostgreSQL only frees the room, and drops the values that its planner has sampled.
        """
        if not self.is_sqlite:
            with self._connect() as connection:
                connection.begin().rollback()  # ends the transaction that it came with
                connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.exec_driver_sql(f"VACUUM ANALYZE {', '.join(one.name for one in tables)}")
            return True
        with self._turn_to_write(), self._connect() as connection:
            deadline = time.monotonic() + seconds
            driver: Any = connection.connection.driver_connection
            driver.set_progress_handler(lambda: time.monotonic() > deadline, 100)
            try:
                connection.exec_driver_sql("VACUUM")
            except OperationalError as error:
                if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_INTERRUPT:
                    raise
                return False
            finally:
                driver.set_progress_handler(None, 0)
        if not self.scrub(PATIENCE_SECONDS):
            raise StoreError(f"a long read of {self.name}, such as a backup, keeps its old rows on disk")
        return True

    def damage(self) -> str | None:
        """The first fault that SQLite finds in its file, all of which it reads."""
        with self.read() as connection:
            found = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() if self.is_sqlite else "ok"
        return None if found == "ok" else found

    def encoding(self) -> str:
        return "UTF8" if self.is_sqlite else str(self.query("SHOW server_encoding", {})[0][0])

    def is_kept_in(self, path: Path) -> bool:
        own = Path(str(self.url.database)).resolve()
        return self.is_sqlite and str(path.resolve()) in (f"{own}{end}" for end in ("", "-wal", "-shm"))

    def revision(self) -> str | None:
        """The format that it is in, or None if it has never been used."""
        with self._connect() as connection:
            if not self.is_sqlite:
                postgresql.require_version(connection)
            return _revision(connection)

    def migrate(self) -> None:
        if not self._migrated and self.revision() != REVISION:
            self._upgrade()
        self._migrated = True

    def _upgrade(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config()
        config.set_main_option("script_location", str(shipped("migrations")).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        with self._transaction() as connection:
            if not self.is_sqlite:
                postgresql.begin_migration(connection)
            if (revision := _revision(connection)) and revision not in known:
                raise NewerFormat(self.name, revision)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._turn_to_write(), self._connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # a read that turns into a write cannot wait
            yield connection
            connection.commit()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            advice = postgresql.advice(self.url, cause)
            raise StoreError(f"the database {self.name} failed: {cause}{advice}") from error

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Queues SQLite's writers. Its own waiting is slow and unfair, and before version 3.51.3
        a checkpoint that races with another process's write can damage the file."""
        if not self.is_sqlite:
            yield
            return
        lock = _open(Path(f"{self.url.database}.lock"))
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not try_lock(lock):
                if time.monotonic() > deadline:
                    raise StoreError(f"the database {self.name} failed: it stayed locked")
                time.sleep(0.001)
            yield
        finally:
            os.close(lock)

    def _empty_log(self) -> bool:
        with self._turn_to_write(), self._connect() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_SCRUB_SECONDS * 1000:.0f}")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000:.0f}")

    def _prepare_sqlite(self, connection: Any, _: object) -> None:
        connection.executescript(
            f"PRAGMA synchronous = {'FULL' if self._durable else 'OFF'};"
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864;"
        )


def _url(settings: Settings) -> URL:
    try:
        default = URL.create("sqlite", database=str(settings.state_dir / SQLITE_NAME))
        url = make_url(settings.database_url or default)
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise SpamdError("database_url: expected postgresql://USER@HOST/NAME or sqlite:///PATH")
    _create_sqlite(Path(str(url.database)))
    return url


def _create_sqlite(path: Path) -> None:
    """Makes the file owner-only and in WAL mode, a switch that fails if two processes try it at once."""
    if path.exists() and path.stat().st_size:
        return
    lock = _open(Path(f"{path}.lock"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            os.close(_open(path))
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error as error:
        raise StoreError(f"cannot make the database {path}: {error}") from None
    finally:
        os.close(lock)


def _open(path: Path) -> int:
    try:
        return open_private(path)
    except OSError as error:
        raise StoreError(f"cannot open {path}: {error.strerror}") from None


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))
