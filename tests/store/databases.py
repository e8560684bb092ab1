"""A private PostgreSQL server, and the fixtures that run one test on both databases."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from spamd.store import held, tables
from tests.support import free_port, wait_until


class PostgreSQL:
    def __init__(self, authentication=("-A", "trust")):
        programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        assert programs, "Debian's postgresql package is not installed"
        self._programs, self._port, self._numbers = programs[-1].parent, free_port(), count()
        # Not under tmp_path: the server refuses to be root, and must reach its folder.
        self._folder = Path(tempfile.mkdtemp(prefix="postgresql", dir="/tmp"))
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._folder.chmod(0o755)
        self.client_env = {"PGHOST": str(self._folder), "PGPORT": str(self._port)}
        self._run("initdb", "-U", "postgres", *authentication, "-N", "-E", "UTF8", "--locale=C")
        self.start()

    def start(self):
        self._run("pg_ctl", "-l", "log", "-o", f"-p {self._port} -k {self._folder} -h 127.0.0.1 -F", "start")

    def stop(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self, options=""):
        server, name = f"postgresql://postgres@127.0.0.1:{self._port}", f"site{next(self._numbers)}"
        with _connect_to_postgresql(f"{server}/postgres") as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@contextmanager
def pooled(url):
    """The same database behind PgBouncer in transaction mode. Transactions take turns on its sessions."""
    server, port = urlsplit(url), free_port()
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as config:
        config.write(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\nserver_login_retry = 2\n"
        )
        config.flush()
        Path(config.name).chmod(0o644)
        user = "postgres" if os.geteuid() == 0 else None
        with subprocess.Popen(["/usr/sbin/pgbouncer", "-q", config.name], user=user, cwd="/") as pooler:
            try:
                wait_until(lambda: _listens(port))
                yield url.replace(f":{server.port}/", f":{port}/")
            finally:
                pooler.kill()


def _listens(port):
    with socket.socket() as trial:
        return not trial.connect_ex(("127.0.0.1", port))


def _connect_to_postgresql(url):
    import psycopg

    return psycopg.connect(url, autocommit=True)


def connect(site):
    """As another program would, with none of spamd's code."""
    if url := site.env.get("SPAMD_DATABASE_URL"):
        return _connect_to_postgresql(url)
    return closing(sqlite3.connect(site.state / "spamd.db", isolation_level=None, timeout=30))


def sql(site, statement):
    with connect(site) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def locked(site):
    with connect(site) as connection:
        if "SPAMD_DATABASE_URL" in site.env:
            connection.execute("BEGIN; LOCK TABLE progress, held, held_messages, decisions")
        else:
            connection.execute("BEGIN EXCLUSIVE")
        yield
        connection.execute("ROLLBACK")


@pytest.fixture(scope="session")
def postgresql():
    with closing(PostgreSQL()) as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)])
def either_database(request, site):
    if request.param == "postgresql":
        site.env["SPAMD_DATABASE_URL"] = request.getfixturevalue("postgresql").new_database()
    return request.param


def remove_held(database, held_id):
    with database.write() as connection:
        held.remove_where(connection, tables.held.c.id == held_id)
