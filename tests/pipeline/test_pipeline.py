import asyncio
import sqlite3
import time
from unittest.mock import Mock

import pytest

from spamd import SpamdError, StoreError
from spamd.mail.envelope import Envelope, Recipient
from spamd.pipeline import pipeline as running
from spamd.pipeline.counters import Counters
from spamd.pipeline.pipeline import Pipeline
from spamd.quarantine import release as quarantine
from spamd.quarantine.deeds import Deed
from spamd.quarantine.hold import find
from spamd.records import Actor
from spamd.store import held
from tests.support import letter, mail

SPAM = mail(letter(1) + "\n.\n..dots")
DAY = 86400


def to(*names):
    return Envelope("ann@example.org", tuple(Recipient(name, "NOTIFY=NEVER") for name in names))


def actions(scan):
    return [outcome.action for outcome in scan.outcomes]


@pytest.fixture
def serving(make_filter):
    """A pipeline on a site where Bob has reported SPAM."""

    def make(**settings):
        spamd = make_filter(**settings)
        spamd.mark("spam", SPAM, "bob")
        return Pipeline(spamd.node, Counters()), spamd.node

    return make


@pytest.fixture
async def holding(serving):
    pipeline, node = serving(actions__spam="hold")
    await pipeline.run(SPAM, to("bob"), can_hold=True)
    return pipeline, node, held.listing(node.database)[0].id


async def test_by_default_nothing_is_rejected_or_held(serving):
    pipeline, _ = serving()
    assert actions(await pipeline.run(SPAM, to("bob"), can_hold=True, can_reject=True)) == ["tag"]


async def test_one_copy_for_several_recipients_has_the_mildest_verdict_and_no_personal_reason(serving):
    pipeline, _ = serving()
    shared = (await pipeline.run(SPAM, to("bob", "carol"))).mildest
    assert (shared.action, shared.verdict.category, shared.verdict.reason) == ("deliver", "ham", "shared")


async def test_rejecting_needs_every_recipient_to_agree_and_a_protocol_that_can(serving):
    pipeline, _ = serving(actions__spam="reject")
    assert (await pipeline.run(SPAM, to("bob", "bob+x"), can_reject=True)).rejected
    assert actions(await pipeline.run(SPAM, to("bob", "carol"), can_reject=True)) == ["tag", "deliver"]
    assert actions(await pipeline.run(SPAM, to("bob"))) == ["tag"]


async def test_a_fault_in_judging_lets_mail_pass_unfiltered(serving, monkeypatch):
    pipeline, _ = serving()
    monkeypatch.setattr(running, "judge", lambda *_, **__: 1 / 0)
    (outcome,) = (await pipeline.run(SPAM, to("bob"))).outcomes
    assert (outcome.action, outcome.verdict.reason) == ("deliver", "error")


async def test_mail_that_cannot_be_held_is_tagged(serving, monkeypatch):
    def fail(*_):
        raise StoreError("down")

    pipeline, _ = serving(actions__spam="hold")
    monkeypatch.setattr(held, "add", fail)
    assert actions(await pipeline.run(SPAM, to("bob"), can_hold=True)) == ["tag"]


async def test_release_delivers_once_byte_exact_as_ham_and_teaches_ham(holding):
    pipeline, node, held_id = holding
    delivered = []
    claims = find(node, [held_id])
    for _ in range(2):
        Deed(node, Actor.USER).release(claims, lambda *sent: delivered.append(sent))
    ((envelope, raw),) = delivered
    assert envelope == to("bob")
    assert raw.startswith(b"X-Spamd-Verdict: ham;")
    assert raw.endswith(SPAM)
    assert b"X-Spam-Flag" not in raw
    assert actions(await pipeline.run(SPAM, to("bob"), can_hold=True)) == ["deliver"]


def test_held_mail_is_delivered_tagged_when_it_expires_and_stays_until_the_next_hop_takes_it(holding):
    def refuse(*_):
        raise SpamdError("550 no")

    _, node, _ = holding
    delivered = []
    quarantine.expire(node, lambda _, raw: delivered.append(raw), time.time() + 6 * DAY)
    quarantine.expire(node, refuse, time.time() + 8 * DAY)
    assert (delivered, held.count(node.database)) == ([], 1)
    quarantine.expire(node, lambda _, raw: delivered.append(raw), time.time() + 8 * DAY)
    assert b"X-Spam-Flag: YES" in delivered[0]
    assert held.count(node.database) == 0


def test_a_database_that_fails_just_after_a_delivery_causes_no_second_one(holding, monkeypatch):
    _, node, _ = holding
    delivered = []

    def locked_once():
        monkeypatch.undo()
        raise StoreError("database is locked")

    def deliver(_, raw):
        delivered.append(raw)
        monkeypatch.setattr(node.database, "write", locked_once)

    quarantine.expire(node, deliver, time.time() + 8 * DAY)
    assert (len(delivered), held.count(node.database)) == (1, 0)


def test_expired_mail_that_comes_round_again_is_not_held_again(holding):
    pipeline, node, _ = holding
    held_again = []

    def loop_back(envelope, raw):
        held_again.extend(actions(asyncio.run(pipeline.run(raw, envelope, can_hold=True))))

    quarantine.expire(node, loop_back, time.time() + 8 * DAY)
    assert held_again == ["tag"]


def test_one_user_cannot_reach_anothers_held_mail(holding):
    _, node, held_id = holding
    assert find(node, [held_id], "bob") and not find(node, [held_id], "carol")


async def test_by_default_mail_is_held_only_for_those_who_get_digests(make_filter):
    spamd = make_filter(
        digest__sender="postmaster@example.com",
        users__domains="example.com",
        users__mailboxes="bob@example.com",
        thresholds__quarantine=0.001,
    )
    scan = await Pipeline(spamd.train().node, Counters()).run(
        SPAM, to("bob@example.com", "eve@elsewhere.example", "team@example.com"), can_hold=True
    )
    assert actions(scan) == ["hold", "tag", "tag"]


@pytest.mark.parametrize(("fault", "is_damage"), [(ValueError, False), (sqlite3.DatabaseError, True)])
async def test_only_damage_orders_a_rebuild(serving, monkeypatch, fault, is_damage):
    pipeline, node = serving()
    monkeypatch.setattr(running, "judge", Mock(side_effect=fault))
    await pipeline.run(SPAM, to("bob"))
    assert node.model.is_reported_damaged() == is_damage


async def test_what_the_other_filter_junks_does_not_settle_as_ham(serving):
    pipeline, _ = serving(trial=True)
    await pipeline.run(mail(letter(2), X_Spam_Flag="YES"), to("bob"))
    assert not pipeline.decision_log.sample
    await pipeline.run(mail(letter(3)), to("bob"))
    assert pipeline.decision_log.sample
