"""The schema, and what a newer release wrote."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from spamd.store import tables
from spamd.store.direct import REVISION
from tests.store.databases import sql
from tests.support import made_up

HAM, SPAM = made_up(False, 0), made_up(True, 0)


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
