"""Held mail and digests that Dovecot does not take."""

import json
import time
from functools import partial
from unittest import mock

import pytest

from spamd import DAY
from spamd.admin import held_findings
from spamd.admin.links import digest_link
from spamd.protocols.relay.sending import sender
from spamd.quarantine import digest, release
from spamd.store import held
from spamd.web.monitoring import Metrics
from tests.servers.mail_servers import BOB, CAROL
from tests.store.databases import sql
from tests.support import letter, mail
from tests.web.rows import hold, reports

pytestmark = pytest.mark.servers

GONE = "gone@lab.test"


@pytest.fixture
def node(either_database, lab, make_node):
    return make_node(relay=f"lmtp://127.0.0.1:{lab.mailbox_port}", digest__sender="postmaster@lab.test")


def expired(site, node, *mailboxes):
    ids = [hold(node, mail(letter(seed)), mailbox) for seed, mailbox in enumerate(mailboxes)]
    sql(site, "UPDATE held SET created = created - 8 * 86400")
    return ids


def attempts(node, later=0, job=release.expire):
    """Whom one round of the job tries, this many seconds from now."""
    tried, now = [], time.time() + later

    def deliver(envelope, raw):
        tried.append(envelope.recipients[0].address)
        sender(node.settings)(envelope, raw)

    with mock.patch("time.time", lambda: now):
        job(node, deliver, now=now)
    return tried


def gauges(node):
    found = {one.name: one.samples[0].value for one in Metrics(node, None)._from_database() if one.samples}
    names = "held_overdue_messages", "held_undeliverable_messages", "failed_digests"
    return [found[f"spamd_{name}"] for name in names]


def findings(node):
    return {one.check: one for one in held_findings.findings(node)}


def test_refused_mail_backs_off_is_shown_and_is_settled_in_bulk(site, lab, node, make_node):
    dovecot = lab.dovecot()
    expired(site, node, GONE, BOB)
    assert attempts(node) == [GONE, BOB]
    other_node, later = make_node(), 0
    for minutes in (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1440, 1440):
        later = (
            held.listing(node.database)[0].retry_at - time.time() if minutes == 1 else later + minutes * 60
        )
        assert attempts(other_node, later - 20) == []
        later += 1
        assert attempts(other_node, later) == [GONE]
    assert attempts(node) == [GONE], "a time that a wrong clock set is not waited for"

    fresh = hold(node, mail("Hello"), GONE)
    [row] = json.loads(site.run("quarantine", "list", "--undeliverable", "--json"))
    assert (row["user"], row["refusals"]) == (GONE, 15) and "550 5.1.1" in row["refusal"]
    found = findings(node)["held mail"]
    assert found.grade == "failed" and "550 5.1.1" in found.text
    assert gauges(node) == [1, 1, 0]

    asked = site.attempt("quarantine", "delete", "--overdue", stdin=b"n\n")
    assert f"Delete 1 message for {GONE} (1)?" in asked.stderr
    site.run("quarantine", "export", "--overdue", "--into", "out")
    [file] = site.folder.glob("out/new/*")
    assert file.read_bytes().endswith(f"X-Original-To: {GONE}\r\n".encode() + mail(letter(0)))
    site.run("quarantine", "deliver", "--undeliverable", "--to", CAROL, stdin=b"y\n")
    [copy] = dovecot.messages(CAROL, "Junk")
    assert copy.endswith(mail(letter(0))) and reports(node) == []
    assert [claim.id for claim in held.listing(node.database)] == [fresh]
    assert gauges(node) == [0, 0, 0]


def test_a_next_hop_that_is_down_costs_one_attempt_a_round_and_no_delay(site, lab, node):
    expired(site, node, BOB, CAROL, BOB)
    assert [attempts(node) for _ in range(4)] == [[BOB], [CAROL], [BOB], [BOB]]
    assert "cannot connect" in findings(node)["held mail"].text
    assert gauges(node) == [3, 0, 0]
    dovecot = lab.dovecot()
    assert len(attempts(node)) == 3
    assert (dovecot.counts(BOB), dovecot.counts(CAROL), held.count(node.database)) == ((0, 2), (0, 1), 0)


def test_digests_that_fail_are_found_until_they_are_delivered(site, lab, node, monkeypatch):
    monkeypatch.setattr(type(node.mailboxes), "owner", lambda _, mailbox: mailbox)
    send = partial(digest.send_due, link_for=partial(digest_link, node))
    for mailbox in (BOB, GONE):
        hold(node, mail("Hello"), mailbox)
    assert findings(node)["digest delivery"].grade == "ok"
    assert len(attempts(node, job=send)) == 1
    assert "cannot connect" in findings(node)["digest delivery"].text

    lab.dovecot()
    assert sorted(attempts(node, DAY / 90, send)) == [BOB, GONE]
    assert gauges(node) == [0, 0, 1]
    [found] = [
        one
        for one in json.loads(site.attempt("doctor", "--json").stdout)
        if one["check"] == "digest delivery"
    ]
    assert found["grade"] == "failed" and f"for {GONE} was not" in found["text"] and "550" in found["text"]
