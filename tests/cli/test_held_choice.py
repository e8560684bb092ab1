"""Picking held mail in bulk."""

import time

import pytest

from spamd import DAY, RelayError
from spamd.protocols.relay.sending import session
from spamd.quarantine import release
from spamd.store import held
from tests.protocols.next_hop import DIE, HANG, NextHop
from tests.store.databases import sql
from tests.support import letter, mail
from tests.web.rows import BOB, EVE, hold, reports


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


@pytest.mark.parametrize("fault", [HANG, DIE])
def test_mail_that_the_relay_reads_and_never_answers_backs_off(site, make_node, fault):
    with NextHop() as hop:
        node, hop.script = make_node(relay=hop.url, limits__relay_seconds="0.5"), {".": fault}
        hold(node, mail("Hello"), BOB)
        sql(site, "UPDATE held SET created = created - 8 * 86400")
        for _ in range(3):
            with session(node.settings, node.mailboxes) as send:
                release.expire(node, send, time.time())
        assert hop.commands.count("DATA") == 1
    assert [claim.refusals for claim in held.listing(node.database)] == [1]


def test_a_leaver_who_has_become_an_alias_does_not_stand_for_its_target(site, node):
    his, hers = (hold(node, mail(letter(mailbox)), mailbox) for mailbox in (BOB, EVE))
    for mailbox in (BOB, EVE):
        site.mark("spam", mail("Hello"), mailbox)
    (site.folder / "aliases").write_text(f"{BOB} {EVE}")
    site.env["SPAMD_USERS__ALIAS_FILE"] = "aliases"
    for command in (["quarantine", "delete"], ["forget"]):
        assert f"is an alias of {EVE}" in site.attempt(*command, "--user", BOB, "--yes").stderr
    assert f"is an alias of {EVE}" in site.attempt("senders", "--user", BOB, "--undo", "a.example").stderr
    assert [claim.id for claim in held.listing(node.database, hidden=True)] == [his]
    assert [claim.id for claim in held.listing(node.database)] == [hers]
    assert [label[0] for label in reports(node)] == [EVE]


def test_a_leavers_lists_and_thresholds_are_cleared_without_those_of_the_successor(site):
    for mailbox in (BOB, EVE):
        site.run("block", "--user", mailbox, "a.example")
        site.run("thresholds", "--user", mailbox, "--spam", "0.999")
    (site.folder / "aliases").write_text(f"{BOB} {EVE}")
    site.env["SPAMD_USERS__ALIAS_FILE"] = "aliases"
    assert EVE not in site.run("preferences", "--user", BOB)
    site.run("unlist", "--user", BOB, "a.example")
    site.run("thresholds", "--user", BOB, "--reset")
    assert "either" in site.attempt("thresholds", "--user", BOB, "--reset", "--spam", "0.99").stderr
    assert f"is an alias of {EVE}" in site.attempt("allow", "--user", BOB, "b.example").stderr
    rows = [line.split()[:2] for line in site.run("preferences").splitlines()[1:]]
    assert sorted(rows) == [[EVE, "allow"], [EVE, "block"], [EVE, "thresholds"]]
