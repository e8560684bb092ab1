"""Forgetting and erasing on SQLite, which must leave no text behind and keep no writer waiting."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamd import SpamdError
from spamd.admin import erase
from spamd.admin.mentions import Person
from spamd.learning.learner import Learner
from spamd.records import Selection
from spamd.store import backup, labels
from tests.store.databases import connect
from tests.store.rows import label
from tests.support import mail, wait_until
from tests.traces import traces

SECRET = label("a")._replace(subject="zebrafish")


def test_text_that_is_forgotten_during_a_backup_goes_when_that_ends(site, node, tmp_path, monkeypatch):
    is_reading, may_end, copy = threading.Event(), threading.Event(), backup._replace_rows

    def copy_slowly(source, target):
        counts = copy(source, target)
        is_reading.set(), may_end.wait(60)
        return counts

    monkeypatch.setattr(backup, "_replace_rows", copy_slowly)
    labels.add(node.database, [SECRET])
    with ThreadPoolExecutor(1) as thread:
        saving = thread.submit(backup.write, node.database, tmp_path / "backup")
        assert is_reading.wait(60)
        assert labels.forget(node.database, Selection(identities=["a"])) == 1
        may_end.set()
        saving.result()
    assert traces(site, "zebrafish") == set()


def test_writers_go_on_while_the_log_waits_for_a_reader(site, node):
    with connect(site) as reader, ThreadPoolExecutor(1) as thread:
        reader.execute("BEGIN"), reader.execute("SELECT * FROM labels").fetchall()
        labels.add(node.database, [SECRET])
        scrubbing = thread.submit(node.database.scrub, 60)
        for number in range(20):
            labels.add(node.database, [label(str(number))])
        assert not scrubbing.done()
        reader.execute("ROLLBACK")
        assert scrubbing.result()


def test_the_daemon_clears_what_another_programs_read_kept(site):
    site.env["SPAMD_DIGEST__HOURS"] = "0.001"  # so that its periodic work is frequent
    site.start().mark("spam", mail("Text", "zebrafish"))
    with connect(site) as reader:
        reader.execute("BEGIN"), reader.execute("SELECT * FROM labels").fetchall()
        assert "Forgot 1" in site.run("forget", "--site", "--yes")
        assert (site.state / "spamd.db-wal").stat().st_size
    files = [site.state / name for name in ("spamd.db", "spamd.db-wal")]
    wait_until(lambda: not any(b"zebrafish" in file.read_bytes() for file in files))


def test_a_file_too_large_to_rewrite_beside_the_daemon_waits_until_it_stops(site, node, monkeypatch):
    monkeypatch.setattr(erase, "VACUUM_SECONDS", 0)
    site.mark("spam", mail("Text", "zebrafish"), "bob@example.com")
    person = Person("bob@example.com", node.mailboxes)
    with Learner.acquire(node), pytest.raises(SpamdError, match="Stop the daemon"):
        erase.erase(node, person, lambda _: None)
    assert labels.count(node.database, Selection()) == 0
    assert "interrupted erasure" in site.run("erase", "--yes", "bob@example.com")
    assert traces(site, "zebrafish") == set()
