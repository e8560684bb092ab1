"""`spamd backup` and `spamd restore`."""

import gzip
import random
import resource
import sqlite3
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from spamd import SpamdError
from spamd.config import load_settings
from spamd.store import backup, decisions, held, labels, secrets
from spamd.store.database import Database
from tests.store.databases import remove_held, sql
from tests.store.rows import claim, decision, everything, label
from tests.support import Site, letter, made_up, mail


def database_of(site):
    return closing(Database(load_settings(environment=site.env)))


def rows_of(site):
    with database_of(site) as database:
        return everything(database)


def altered(path, statement):
    """A well-packed backup, of a database that was changed."""
    plain = path.with_name("plain")
    plain.write_bytes(gzip.decompress(path.read_bytes()))
    with closing(sqlite3.connect(plain)) as connection:
        connection.executescript(statement)
    return gzip.compress(plain.read_bytes())


@pytest.fixture
def saved(tmp_path):
    """The backup of another site."""
    with database_of(Site(tmp_path / "saved")) as database:
        held.add(database, random.Random(0).randbytes(300_000), [claim("s")])
        decisions.add(database, [decision()])
        backup.write(database, tmp_path / "saved.gz")
    return tmp_path / "saved.gz"


@pytest.mark.parametrize("target", ["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)])
def test_a_restored_site_is_whole_and_judges_as_a_rebuild_of_the_original(
    request, tmp_path, site, either_database, target
):
    other = Site(tmp_path / "other")
    if target == "postgresql":
        other.env["SPAMD_DATABASE_URL"] = request.getfixturevalue("postgresql").new_database()
    site.train()
    site.mark("spam", made_up(False, 200), "bob@example.com")
    site.mark("ham", made_up(False, 200), "bob@example.com")
    site.mark("spam", mail(letter(1)), "bob@example.com")
    site.run("block", "blocked.example")
    with database_of(site) as database:
        for name in "stu":
            held.add(database, name.encode() + bytes(range(256)), [claim(name)])
        remove_held(database, 3)
        decisions.add(database, [decision()] * 2500)
        secrets.get(database, "links")

    assert "102 labels, 2 held messages" in site.run("backup", tmp_path / "backup")
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o600
    other.run("restore", tmp_path / "backup")
    assert rows_of(other) == rows_of(site)
    assert sql(other, "SELECT site FROM progress") != sql(site, "SELECT site FROM progress")

    (new := tmp_path / "new").mkdir()
    for number in range(40):
        (new / f"{number}.eml").write_bytes(made_up(number % 2, 200 + number, length=8))
    site.run("retrain")
    check = "check", "--json", "--user", "bob@example.com", new
    assert other.run(*check) == site.run(*check) != ""

    with database_of(other) as database:
        held.add(database, b"next", [claim("v")])
        decisions.add(database, [decision()])
        assert [each.id for each in held.listing(database)] == [4, 2, 1]


def test_a_backup_taken_amid_writes_is_of_one_moment(tmp_path, site, either_database):
    with database_of(site) as database, ThreadPoolExecutor(1) as thread:
        database.migrate()
        saving, number = thread.submit(backup.write, database, tmp_path / "backup"), 0
        while not saving.done():
            labels.add(database, [label(str(number := number + 1))])
            held.add(database, b"raw", [claim(str(number))])
        saving.result()
    with backup.opened(tmp_path / "backup", tmp_path) as copy:
        rows = everything(copy)
    assert rows["progress"][0][0] == len(rows["labels"]) > 0
    assert len(rows["held"]) == len(rows["held_messages"])


def test_memory_does_not_grow_with_the_database(tmp_path, site, either_database):
    with database_of(site) as database:
        for number in range(40):
            held.add(database, bytes(2 * 2**20), [claim(str(number))])
        tracemalloc.start()
        try:
            backup.write(database, tmp_path / "backup")
            with backup.opened(tmp_path / "backup", tmp_path) as copy:
                assert backup.restore(copy, database, replace=True)["held"] == 40
            assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
        finally:
            tracemalloc.stop()


def test_existing_data_is_replaced_only_after_confirmation(site, either_database, saved):
    site.mark("spam", mail(letter(1)))
    before = rows_of(site)
    for answer in (b"", b"n\n"):
        done = site.attempt("restore", saved, stdin=answer)
        assert done.returncode == 1 and "holds 1 label," in done.stderr
    assert "1 held message," in site.run("restore", "--check", saved)
    with database_of(site) as database, backup.opened(saved, site.folder) as copy, pytest.raises(SpamdError):
        backup.restore(copy, database, replace=False)
    assert rows_of(site) == before
    site.run("restore", "--yes", saved)
    assert site.check(mail(letter(1)))["verdict"] == "ham"


def test_a_bad_backup_is_refused_and_changes_nothing(tmp_path, site, saved):
    whole = saved.read_bytes()
    cases = [
        (b"", "not a backup"),
        (b"From: ann@example.org\n", "not a backup"),
        (gzip.compress(b"text"), "not a backup"),
        (altered(saved, "DROP TABLE alembic_version"), "not a backup"),
        (whole[:-4], "damaged or incomplete"),
        (whole[:100_000] + bytes([whole[100_000] ^ 1]) + whole[100_001:], "damaged or incomplete"),
        (gzip.compress(gzip.decompress(whole)[:50_000]), "cannot read the backup"),
        (altered(saved, "UPDATE alembic_version SET version_num = '9999'"), "bad was written by a newer"),
    ]
    site.mark("spam", mail(letter(1)))
    before = rows_of(site)
    for content, complaint in cases:
        (tmp_path / "bad").write_bytes(content)
        done = site.attempt("restore", "--yes", tmp_path / "bad")
        assert done.returncode == 1 and complaint in done.stderr
    assert "No such file" in site.attempt("restore", "missing").stderr
    assert rows_of(site) == before
    assert not list(site.state.glob(".spamd-*"))


def test_a_restore_that_fails_halfway_changes_nothing(site, either_database, saved):
    saved.write_bytes(altered(saved, "DELETE FROM held_messages"))
    site.mark("spam", mail(letter(1)))
    before = rows_of(site)
    assert "foreign key" in site.attempt("restore", "--yes", saved).stderr.lower()
    assert rows_of(site) == before


def test_restoring_over_a_damaged_database_says_what_to_do(site, saved):
    site.state.mkdir()
    (site.state / "spamd.db").write_bytes(b"garbage" * 1000)
    assert "move its files away" in site.attempt("restore", "--yes", saved).stderr
    (site.state / "spamd.db").unlink()
    assert "1 held message," in site.run("restore", saved)


def test_a_backup_replaces_no_file_unasked_and_never_the_database(site, saved):
    before = saved.read_bytes()
    assert "never been used" in site.attempt("backup", "--yes", saved).stderr
    site.mark("spam", mail(letter(1)))
    assert "nothing was changed" in site.attempt("backup", saved).stderr
    assert "cannot take a backup" in site.attempt("backup", "--yes", site.state / "spamd.db").stderr
    assert "cannot write in" in site.attempt("backup", site.folder / "missing/backup").stderr
    assert saved.read_bytes() == before
    assert " 1 label," in site.run("backup", "--yes", saved)


def test_a_backup_that_runs_out_of_room_keeps_the_last_one(tmp_path, site, saved):
    before, limits = saved.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with database_of(site) as database:
        held.add(database, bytes(8 * 2**20), [claim("s")])
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 * 2**20, limits[1]))
        try:
            with pytest.raises(SpamdError):
                backup.write(database, saved)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert saved.read_bytes() == before
    assert not list(tmp_path.glob(".spamd-*"))
