"""Picking held mail in bulk."""

import time

from spamd import DAY, RelayError
from spamd.quarantine import release
from spamd.store import held
from tests.store.databases import sql
from tests.support import letter, mail
from tests.web.rows import BOB, EVE, hold


def test_conditions_narrow_each_other_and_nothing_changes_without_a_yes(site, node):
    ids = [hold(node, mail(letter(seed)), mailbox) for seed, mailbox in enumerate((BOB, BOB, EVE))]
    sql(site, f"UPDATE held SET created = created - 3 * 86400 WHERE id != {ids[1]}")
    for mistake in ([], ["--user", " ", "-y"], [ids[0], "--overdue"], ["--user", BOB]):
        assert site.attempt("quarantine", "delete", *mistake).returncode
    assert held.count(node.database) == 3
    site.run("quarantine", "delete", "--user", BOB.upper(), "--before", "2d", "--yes")
    assert [claim.id for claim in held.listing(node.database, hidden=True)] == ids[:1]


def test_mail_that_is_refused_for_now_waits_half_an_hour_at_most(site, node):
    def refuse(*_):
        raise RelayError("452 4.2.2 Mailbox is full")

    hold(node, mail("Hello"), BOB)
    sql(site, "UPDATE held SET refusals = 5000")
    release.expire(node, refuse, time.time() + 8 * DAY)
    [claim] = held.listing(node.database)
    assert claim.refusals == 5001 and 1700 < claim.retry_at - time.time() <= 1800
    assert "452 4.2.2 Mailbox is full" in site.run("quarantine", "list")
