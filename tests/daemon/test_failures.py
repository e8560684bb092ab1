"""Whatever breaks, mail flows or gets a 4xx, and the daemon recovers by itself.

A next hop that hangs or dies is in tests/protocols/test_daemon.py.
"""

import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from spamd.store import decisions
from tests.daemon.running import BOB, address, is_known_spam, judged, shorten, tell
from tests.protocols.peers import SmtpPeer, large_mail
from tests.store.databases import locked, sql
from tests.store.rows import decision
from tests.support import letter, mail, wait_until

SPAM, HAM, NEW_SPAM = (mail(letter(seed)) for seed in range(3))


def assert_mail_flows_without_the_database(site):
    assert b"X-Spamd-Verdict: ham" in site.send(HAM)
    with ThreadPoolExecutor(1) as thread:
        report = thread.submit(tell, site, NEW_SPAM)
        assert b"X-Spam-Flag: YES" in site.send(SPAM)
        assert not report.result()


def assert_it_recovers(site):
    wait_until(lambda: tell(site, NEW_SPAM) and is_known_spam(site, NEW_SPAM))
    wait_until(lambda: site.send(SPAM) is None)
    assert len(site.held()) == 1
    wait_until(lambda: ("tag",) in sql(site, "SELECT action FROM decisions"))


def test_a_database_that_does_not_answer(site):
    shorten(site, "spamd.pipeline.pipeline", "HOLD_SECONDS", 0.5)
    site.mark("spam", SPAM, BOB)
    site.start()
    with locked(site):
        assert b"X-Spam-Flag: YES" in site.send(SPAM)
    assert "the database does not answer" in site.log


def test_a_locked_database(site, either_database):
    shorten(site, "spamd.store.database", "PATIENCE_SECONDS", 1)
    site.mark("spam", SPAM, BOB)
    site.start()
    with locked(site):
        assert_mail_flows_without_the_database(site)
    assert_it_recovers(site)


@pytest.mark.servers
@pytest.mark.parametrize("from_the_start", [False, True])
def test_a_stopped_database(site, postgresql, from_the_start):
    site.env["SPAMD_DATABASE_URL"] = postgresql.new_database()
    site.mark("spam", SPAM, BOB)
    if not from_the_start:
        assert tell(site.start(), SPAM)
    with postgresql.stopped():
        if from_the_start:
            site.start()
        assert_mail_flows_without_the_database(site)
    assert_it_recovers(site)


@pytest.fixture
def small_disk(site):
    site.state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m,mode=700", "tmpfs", site.state], check=True)
    yield site.state
    site.stop()
    subprocess.run(["umount", "--lazy", site.state], check=True)


def fill(disk):
    with (disk / "filler").open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**20))
    return disk / "filler"


@pytest.mark.servers
@pytest.mark.parametrize("from_the_start", [False, True])
def test_a_full_disk(site, small_disk, from_the_start):
    site.mark("spam", SPAM, BOB)
    if not from_the_start:
        assert tell(site.start(), SPAM)
    filler = fill(small_disk)
    if from_the_start:
        site.start()
    assert SmtpPeer(address(site, "smtp")).mail(BOB, data=large_mail(2**20)).startswith("4")
    assert site.send(SPAM).endswith(SPAM)
    assert not tell(site, NEW_SPAM)
    filler.unlink()
    assert_it_recovers(site)
    assert "ended with status" not in site.log


@pytest.mark.servers
def test_a_full_disk_that_the_database_is_not_on(site, small_disk):
    site.env["SPAMD_DATABASE_URL"] = f"sqlite:///{site.folder}/elsewhere.db"
    site.mark("spam", SPAM, BOB)
    assert is_known_spam(site.start(), SPAM)
    filler = fill(small_disk)
    assert tell(site, NEW_SPAM)
    wait_until(lambda: "cannot write the model" in site.log)
    assert is_known_spam(site, SPAM)
    filler.unlink()
    wait_until(lambda: is_known_spam(site, NEW_SPAM))


@pytest.mark.servers
def test_old_history_is_pruned_on_a_full_disk_and_makes_room_for_reports(site, small_disk, node):
    decisions.add(node.database, [decision(created=time.time() - 86400)] * 50_000)
    wait_until((site.start().state / "reserve").exists)
    site.stop()
    node.database.scrub()
    fill(small_disk)
    site.env["SPAMD_HISTORY__DAYS"] = "0.5"
    site.start()
    wait_until(lambda: not sql(site, "SELECT 1 FROM decisions LIMIT 1"))
    assert tell(site, SPAM) and not (site.state / "reserve").exists()


def garble(path, length):
    """Leaves its size as it was."""
    with path.open("r+b") as file:
        noise = random.Random(0).randbytes(4096)
        file.write((noise * (length // 4096 + 1))[:length])


DAMAGE = {
    "deleted": lambda model: shutil.rmtree(model.parent),
    "cut short": lambda model: os.truncate(model / "numbers", 1000),
    "overwritten": lambda model: garble(model / "numbers", (model / "numbers").stat().st_size),
    "partly overwritten": lambda model: garble(model / "numbers", 2**20),
    "profiles overwritten": lambda model: [garble(path, path.stat().st_size) for path in model.glob("*.db")],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("while_running", [False, True])
def test_a_damaged_model(site, damage, while_running):
    site.mark("spam", SPAM, BOB)
    link = site.state / "model/current"
    if while_running:
        assert judged(site.start(), HAM) and site.send(HAM)
    DAMAGE[damage](damaged := link.resolve())
    if not while_running:
        site.start()

    def has_recovered():
        with suppress(OSError):  # a worker that touches a shortened file dies, and the sender tries again
            assert site.send(HAM).endswith(HAM)
            return (
                tell(site, NEW_SPAM)
                and link.exists()
                and link.resolve() != damaged
                and is_known_spam(site, SPAM)
            )

    wait_until(has_recovered, 60)
    wait_until(lambda: not damaged.exists())
