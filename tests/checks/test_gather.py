"""Checks that fail, and the signals' way from a live message to its label."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from spamd.checks import gather
from spamd.checks.recall import recall_one
from spamd.evidence import Evidence, Signal
from spamd.learning import labels
from spamd.mail.envelope import Envelope, Recipient
from spamd.pipeline.counters import Counters
from spamd.pipeline.pipeline import Pipeline
from spamd.quarantine.preview import preview
from spamd.records import Selection, Source
from tests.checks.signals import signals_of
from tests.support import evidence_of, letter, mail

RAW = mail(letter(1))


class Check(SimpleNamespace):
    __hash__ = object.__hash__


def quick(*_):
    return [Signal("quick.pass")]


async def remote(incoming, *_):
    await asyncio.sleep(0)
    return [Signal("remote.pass", incoming.envelope.client)]


def raises(*_):
    raise RuntimeError


async def raises_later(*_):
    raise RuntimeError


async def gives_nothing(*_):
    pass


async def hangs(*_):
    await asyncio.sleep(3600)


@pytest.fixture
def use(monkeypatch, site, dns):
    site.env["SPAMD_DNS__SERVERS"] = dns.address
    monkeypatch.setattr(gather, "DEADLINE_SECONDS", 0.2)
    return lambda *checks: monkeypatch.setattr(
        gather, "CHECKS", [Check(NAME=one.__name__, check=one) for one in checks]
    )


async def arrive(node, mailbox="bob", client="192.0.2.7", raw=RAW):
    pipeline = Pipeline(node, Counters())
    recipients = Recipient(mailbox), Recipient("secret@example.com")
    scan = await pipeline.run(raw, Envelope("bounce@pest.example", recipients, client=client, helo="mx.test"))
    pipeline.decision_log.write()
    return scan


@pytest.mark.parametrize("bad", [raises, raises_later, hangs, gives_nothing])
def test_a_check_that_fails_or_is_late_costs_only_its_own_signals(use, dns, bad):
    use(quick, bad, remote)
    assert {*signals_of("Hello", dns={"servers": [dns.address]})} == {
        "quick.pass",
        f"{bad.__name__}.temperror",
        "remote.pass",
    }


def test_an_author_that_cannot_be_read_leaves_the_other_checks(use, node, monkeypatch):
    use(quick)
    monkeypatch.setattr(gather, "read_author", lambda *_: 1 / 0)
    assert {*recall_one(node, RAW).signal_names} == {"quick.pass", "sender.temperror"}


def test_stored_mail_gets_no_network_check(use, node):
    use(quick, hangs, raises)
    assert recall_one(node, RAW).signal_names == ["quick.pass", "raises.temperror"]


async def test_a_label_gets_the_envelope_and_signals_that_the_message_came_with(
    use, either_database, node, site
):
    use(remote)
    await arrive(node)
    stored = b"Delivered-To: bob\n" + RAW.replace(b"\r", b"")
    labels.report(node, stored, "bob", spam=True, source=Source.MARK)
    [label] = labels.newest(node, Selection(), 10)
    evidence = Evidence.unpack(label.content)
    assert evidence.signals == [Signal("remote.pass", "192.0.2.7")]
    assert evidence.envelope == Envelope("bounce@pest.example", client="192.0.2.7", helo="mx.test")
    assert site.check(stored)["signals"] == ["remote.pass"]


async def test_a_copy_with_no_stamp_gets_its_own_mailboxs_newest_arrival(either_database, node):
    for mailbox, client in ("bob", "192.0.2.1"), ("bob", "192.0.2.2"), ("carol", "192.0.2.3"):
        await arrive(node, mailbox, client)
    clients = [recall_one(node, RAW, name).envelope.client for name in ("bob", "dave", "")]
    assert clients == ["192.0.2.2", "", "192.0.2.3"]


async def test_a_delivered_message_is_known_by_its_record_and_not_by_its_headers(make_node):
    node = make_node(authentication__server_id="mx")
    raw = b"Authentication-Results: mx; dkim=pass header.d=example.org\r\n" + RAW
    assert "auth.pass" in recall_one(node, raw, "bob").signal_names
    await arrive(node, raw=raw)
    assert "auth.pass" not in recall_one(node, raw, "bob").signal_names


async def test_explain_and_check_agree_with_a_block_of_the_envelopes_sender(node, site):
    site.run("block", "pest.example")
    await arrive(node)
    assert json.loads(site.run("history", "--json"))[0]["reason"] == site.check(RAW)["reason"] == "block-list"
    assert "pest.example is on the site's block list" in site.run("explain", "-", stdin=RAW)


@pytest.mark.parametrize("separator", ["=00", "=01", "=01=01", "=01_=01", "=0A", "=0D=0A"])
def test_a_header_cannot_pose_as_a_link_or_a_signal(separator):
    def forged(gap):
        return f"X-Mailer: =?utf-8?q?x{gap}link_bank.example{gap}auth.pass?=\n\nHello".encode()

    assert preview(forged(separator)).links == signals_of(forged(separator).decode()) == []
    mailer = evidence_of(b"X-Mailer: x\n\nHello")
    linked = mailer._replace(excerpt=mailer.excerpt._replace(links=["bank.example"]))
    of_the_link = {*linked.vector().ids} - {*mailer.vector().ids}
    assert of_the_link and not of_the_link & {*evidence_of(forged(separator)).vector().ids}


async def test_a_delivered_copy_gets_the_arrival_that_it_is_stamped_with(either_database, node):
    first = await arrive(node, client="192.0.2.1")
    await arrive(node, client="192.0.2.2")
    assert recall_one(node, first.stamp(first.outcomes[0]).apply(RAW), "bob").envelope.client == "192.0.2.1"
