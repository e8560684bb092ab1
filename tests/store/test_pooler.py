"""PostgreSQL behind PgBouncer in transaction mode."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from spamd import StoreError
from spamd.config import load_settings
from spamd.store import backup, decisions, labels, leases
from spamd.store.database import Database
from tests.store.databases import locked, pooled, sql
from tests.store.rows import decision, everything, label
from tests.support import letter, mail, near_copy, wait_until

pytestmark = pytest.mark.servers


@pytest.fixture
def opened(site, postgresql):
    with pooled(postgresql.new_database()) as url:
        site.env["SPAMD_DATABASE_URL"] = url
        yield lambda: closing(Database(load_settings(environment=site.env)))
        site.stop()


def test_nodes_write_at_once_and_leave_nothing_in_the_sessions(site, opened, tmp_path):
    def node(name):
        with opened() as database:
            for number in range(8):  # the driver would prepare a statement on its sixth use
                labels.add(database, [label(f"{name}{number}{part}") for part in range(3)])
                decisions.add(database, [decision()] * 100)
            return leases.take(database, "job", 100, 60)

    with opened() as database:
        database.migrate()  # Alembic is not made for threads
    with ThreadPoolExecutor(3) as threads:
        assert sorted(threads.map(node, "abc")) == [False, False, True]
    with opened() as database:
        before = everything(database)
        assert backup.write(database, tmp_path / "backup")["decisions"] == 2400
        with backup.opened(tmp_path / "backup", tmp_path) as saved:
            assert backup.restore(saved, database, replace=True)["labels"] == 72
        assert everything(database) == before
    left = """SELECT current_setting('lock_timeout'), current_setting('role'),
        (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_cursors WHERE name != ''),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')"""
    assert [sql(site, left) for _ in range(4)] == [[("0", "none", 0, 0, 0)]] * 4


def test_a_lock_is_given_up_on_in_whichever_session(site, opened, monkeypatch):
    monkeypatch.setattr("spamd.store.database.PATIENCE_SECONDS", 2)
    with opened() as database:
        database.migrate()
        with locked(site), pytest.raises(StoreError, match="lock timeout"):
            labels.add(database, [label("a")])


def test_a_server_that_is_down_behind_it_is_given_up_on_and_found_again(opened, postgresql, monkeypatch):
    monkeypatch.setattr("spamd.store.database.PATIENCE_SECONDS", 1)

    def answers(database):
        with suppress(StoreError):
            return labels.all_ids(database) == set()

    with opened() as used, opened() as fresh:
        wait_until(lambda: answers(used))
        with postgresql.stopped():
            for database in (used, used, fresh):
                with pytest.raises(StoreError, match=r"no session within|timeout expired|login"):
                    labels.all_ids(database)
        wait_until(lambda: answers(used) and answers(fresh))


def test_the_daemon_and_the_commands_work(site, opened):
    site.start()
    site.mark("spam", mail(letter(1)), "bob@example.com")
    assert b"X-Spam-Flag: YES" in site.send(mail(near_copy(letter(1))))
    wait_until(lambda: json.loads(site.run("history", "--json")))
    assert "Erased" in site.run("erase", "--yes", "bob@example.com")
    assert sql(site, "SELECT count(*) FROM labels") == [(0,)]
    assert "database" not in site.log
