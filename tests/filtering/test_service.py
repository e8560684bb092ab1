import time

import pytest

from spamd import SpamdError
from spamd.mail.envelope import Envelope, Recipient
from spamd.pipeline.pipeline import Service
from spamd.quarantine import release as quarantine
from spamd.store import held
from spamd.store.database import StoreError
from tests.support import letter, mail

SPAM = mail(letter(1) + "\n.\n..dots")
DAY = 86400


def to(*names):
    return Envelope("ann@example.org", tuple(Recipient(name, "NOTIFY=NEVER") for name in names))


def actions(scan):
    return [outcome.action for outcome in scan.outcomes]


@pytest.fixture
def serving(make_desk):
    """A service on a site where Bob has reported SPAM."""

    def make(**settings):
        desk = make_desk(**settings)
        desk.mark("spam", SPAM, "bob")
        return Service(desk.node), desk.node

    return make


@pytest.fixture
async def holding(serving):
    service, node = serving(actions__spam="hold")
    await service.hold(service.scan(SPAM, to("bob"), can_hold=True))
    return service, node, held.listing(node.database)[0].id


def test_by_default_nothing_is_rejected_or_held(serving):
    service, _ = serving()
    assert actions(service.scan(SPAM, to("bob"), can_hold=True, can_reject=True)) == ["tag"]


def test_one_copy_for_several_recipients_has_the_mildest_verdict_and_no_personal_reason(serving):
    service, _ = serving()
    shared = service.scan(SPAM, to("bob", "carol")).shared
    assert (shared.action, shared.verdict.category, shared.verdict.reason) == ("deliver", "ham", "shared")


def test_rejecting_needs_every_recipient_to_agree_and_a_protocol_that_can(serving):
    service, _ = serving(actions__spam="reject")
    assert service.scan(SPAM, to("bob", "bob+x"), can_reject=True).rejected
    assert actions(service.scan(SPAM, to("bob", "carol"), can_reject=True)) == ["tag", "deliver"]
    assert actions(service.scan(SPAM, to("bob"))) == ["tag"]


def test_a_fault_in_judging_lets_mail_pass_unfiltered(serving, monkeypatch):
    service, node = serving()
    monkeypatch.setattr(node, "case", lambda *_: 1 / 0)
    (outcome,) = service.scan(SPAM, to("bob")).outcomes
    assert (outcome.action, outcome.verdict.reason) == ("deliver", "error")


async def test_mail_that_cannot_be_held_is_tagged(serving, monkeypatch):
    def fail(*_):
        raise StoreError("down")

    service, _ = serving(actions__spam="hold")
    monkeypatch.setattr(held, "add", fail)
    assert actions(await service.hold(service.scan(SPAM, to("bob"), can_hold=True))) == ["tag"]


def test_release_delivers_once_byte_exact_as_ham_and_teaches_ham(holding):
    service, node, held_id = holding
    delivered = []
    quarantine.release(node, held_id, lambda *sent: delivered.append(sent))
    with pytest.raises(quarantine.NotHeld):
        quarantine.release(node, held_id, lambda *sent: delivered.append(sent))
    ((envelope, raw),) = delivered
    assert envelope == to("bob")
    assert raw.startswith(b"X-Spamd-Verdict: ham;")
    assert raw.endswith(SPAM)
    assert b"X-Spam-Flag" not in raw
    assert actions(service.scan(SPAM, to("bob"), can_hold=True)) == ["deliver"]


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


def test_expired_mail_that_comes_round_again_is_not_held_again(holding):
    service, node, _ = holding
    held_again = []

    def loop_back(envelope, raw):
        held_again.append(quarantine.hold(node, service.scan(raw, envelope, can_hold=True)))

    quarantine.expire(node, loop_back, time.time() + 8 * DAY)
    assert held_again == [False]


def test_one_user_cannot_reach_anothers_held_mail(holding):
    _, node, held_id = holding
    with pytest.raises(quarantine.NotHeld):
        quarantine.delete(node, held_id, "carol")


def test_by_default_mail_is_held_only_for_those_who_get_digests(make_desk):
    desk = make_desk(
        digest__sender="postmaster@example.com", users__domains="example.com", thresholds__quarantine=0.001
    )
    scan = Service(desk.train().node).scan(
        SPAM, to("bob@example.com", "eve@elsewhere.example"), can_hold=True
    )
    assert actions(scan) == ["hold", "tag"]
