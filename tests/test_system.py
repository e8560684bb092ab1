"""The oldest libraries that spamd runs on, and what it says of older ones."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from spamd import SpamdError, system
from spamd.config import load_settings
from spamd.daemon import roles
from spamd.store import postgresql as postgresql_store
from spamd.store.database import Database
from tests.store.databases import sql
from tests.support import letter, mail, near_copy


def use_sqlite(site, version):
    preload = Path(__file__).parents[1] / f"build/sqlite/{version}/preload"
    assert preload.exists(), "run .ci/install-sqlite"
    site.env["LD_PRELOAD"] = preload.read_text().strip()
    command = [sys.executable, "-c", "import sqlite3; print(sqlite3.sqlite_version)"]
    assert subprocess.check_output(command, env=site.environment, text=True).startswith(version)


@pytest.mark.servers
def test_a_site_runs_on_the_sqlite_of_rhel_9(site):
    use_sqlite(site, "3.34")
    site.start().mark("spam", mail(letter(1)), "bob@example.com")
    assert b"X-Spam-Flag: YES" in site.send(mail(near_copy(letter(1))))
    site.run("backup", "saved.gz")
    assert "Erased" in site.run("erase", "--yes", "bob@example.com")
    assert " 1 label," in site.run("restore", "--yes", "saved.gz")
    assert "database" not in site.log


@pytest.mark.servers
def test_an_older_sqlite_is_refused_before_anything_is_made(site):
    use_sqlite(site, "3.33")
    for command in ("serve", "doctor"):
        done = site.attempt(command)
        assert done.stderr == "Error: SQLite 3.33.0 is too old; spamd needs 3.34 or newer\n"
        assert done.returncode == 1 and not site.state.exists()


@pytest.mark.servers
def test_a_postgresql_that_is_too_old_is_refused_and_left_alone(site, postgresql, monkeypatch):
    monkeypatch.setattr(postgresql_store, "OLDEST_POSTGRESQL", (99,))
    site.env["SPAMD_DATABASE_URL"] = postgresql.new_database()
    database = Database(load_settings(environment=site.env))
    with pytest.raises(system.TooOld, match=r"PostgreSQL \d+\.\d+ is too old; spamd needs 99"):
        database.migrate()
    database.close()
    assert sql(site, "SELECT to_regclass('labels')") == [(None,)]


def test_an_old_libseccomp_and_a_kernel_without_seccomp_are_named(tmp_path, monkeypatch):
    system.require_seccomp()
    (tmp_path / "status").write_text("Name:\tpython\nNoNewPrivs:\t0\n")
    monkeypatch.setattr(system, "_STATUS", tmp_path / "status")
    with pytest.raises(SpamdError, match="built without seccomp"):
        system.require_seccomp()
    monkeypatch.setattr(system, "OLDEST_LIBSECCOMP", (9,))
    with pytest.raises(SpamdError, match=r"libseccomp 2\.\d+\.\d+ is too old"):
        system.require_seccomp()


def test_the_daemon_refuses_sqlite_on_a_network_disk(site, tmp_path, monkeypatch):
    device = f"{os.major(tmp_path.stat().st_dev)}:{os.minor(tmp_path.stat().st_dev)}"
    (tmp_path / "mounts").write_text(f"36 25 {device} / /srv rw shared:1 - nfs4 filer:/srv rw,vers=4.2\n")
    monkeypatch.setattr(system, "_MOUNTS", tmp_path / "mounts")
    monkeypatch.setattr(roles, "_spare_address_space", lambda: None)
    with pytest.raises(SpamdError, match=r"spamd\.db is on nfs4"):
        roles.prepare(load_settings(environment=site.env))
