"""The schema, and what older and newer releases wrote."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from spamd.store import tables
from spamd.store.records import REVISION
from tests.store.databases import sql
from tests.store.make_first_format import BLOCKED, FOLDER, HAM, SPAM


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    assert database.revision() == REVISION


def test_commands_that_start_at_once_make_one_schema(site, either_database):
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda user: site.mark("spam", SPAM, user), ["ann", "bob", "carol"]))
    assert sql(site, "SELECT last_label FROM progress") == [(3,)]


def test_a_database_from_a_newer_release_is_refused_and_left_alone(site, either_database):
    site.mark("ham", HAM)
    sql(site, "UPDATE alembic_version SET version_num = '9999'")
    for command in (["serve"], ["status"], ["mark", "spam", "-"], ["backup", "copy"]):
        done = site.attempt(*command, stdin=SPAM)
        assert done.returncode == 1 and "newer release" in done.stderr
    assert sql(site, "SELECT version_num, last_label FROM alembic_version, progress") == [("9999", 1)]


@pytest.mark.parametrize("url", ["mysql://localhost/spamd", "nonsense", "sqlite://"])
def test_an_unknown_kind_of_database_is_refused(site, url):
    site.env["SPAMD_DATABASE_URL"] = url
    assert "database_url: expected" in site.attempt("status").stderr


def assert_it_is_the_first_site(site):
    assert site.check(SPAM, "bob@example.com")["reason"] == "near-copy"
    assert site.check(BLOCKED, "bob@example.com")["reason"] == "block-list"
    assert "1 ham, 1 spam" in site.run("status")
    assert sql(site, "SELECT action FROM decisions ORDER BY id") == [("hold",), ("deliver",)]
    assert sql(site, "SELECT quarantine, spam FROM thresholds") == [(0.8, 0.95)]
    [held] = site.held()
    site.run("quarantine", "release", held["id"])
    assert site.delivered()[0].endswith(SPAM)


def test_a_database_in_the_first_format_opens(site):
    site.state.mkdir()
    (site.state / "spamd.db").write_bytes(gzip.decompress((FOLDER / "spamd.db.gz").read_bytes()))
    assert_it_is_the_first_site(site)


def test_a_backup_in_the_first_format_is_restored(site, either_database):
    site.run("restore", FOLDER / "backup.gz")
    assert_it_is_the_first_site(site)
