import pytest

from tests.protocols.next_hop import DIE, HANG
from tests.protocols.peers import MAIL, SmtpPeer, large_mail


@pytest.fixture(params=["hop", "lmtp_hop"])
def either_hop(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def worker(start, either_hop):
    return start(relay=either_hop.url, limits={"relay_seconds": 0.3, "message_bytes": 4096})


def codes(worker, *recipients, data=MAIL):
    client = SmtpPeer(worker.lmtp, "LHLO")
    replies = [client.mail(*recipients, data=data), *(client.reply() for _ in recipients[1:])]
    assert client.say("QUIT").startswith("221"), "there is a reply for each recipient, and no more"
    return [reply[:3] for reply in replies]


def test_each_mailbox_gets_its_own_copy_and_nothing_is_rejected(worker, either_hop):
    assert codes(worker, "bob@x", "tag@x", "hold@x", "reject@x") == ["250"] * 4
    copies = [(recipients, b"X-Spam-Flag: YES" in raw) for recipients, raw in either_hop.received]
    assert copies == [(["bob@x"], False), (["tag@x"], True), (["reject@x"], True)]
    assert worker.pipeline.held == [("hold@x", MAIL)]
    assert len(either_hop.connections) == 1


@pytest.mark.parametrize(("behaviour", "code"), [("552 5.2.2 full", "552"), (DIE, "451")])
def test_one_mailboxs_failure_is_its_own(worker, either_hop, behaviour, code):
    either_hop.script = {". b@x": behaviour}
    assert codes(worker, "a@x", "b@x", "hold@x", "c@x") == ["250", code, "250", "250"]
    assert [recipients for recipients, _ in either_hop.received] == [["a@x"], ["c@x"]]
    assert [outcome.mailbox for outcome in worker.pipeline.recorded[0]] == ["a@x", "hold@x", "c@x"]


def test_a_next_hop_that_hangs_is_waited_for_once(worker, either_hop):
    either_hop.script = {".": HANG}
    assert codes(worker, "a@x", "b@x", "c@x") == ["451"] * 3
    assert either_hop.commands.count("DATA") == 1


def test_our_own_refusals_are_given_for_each_recipient(worker):
    assert codes(worker, "a@x", "b@x", data=large_mail(5000)) == ["552"] * 2
    worker.pipeline.fault = RuntimeError()
    assert codes(worker, "a@x", "b@x") == ["451"] * 2


def test_lmtp_knows_only_lhlo_and_leaves_delivery_notices_to_who_can_send_them(worker, either_hop):
    assert SmtpPeer(worker.lmtp, "EHLO").offers.startswith("500")
    offers = SmtpPeer(worker.lmtp, "LHLO").offers
    assert ("DSN" in offers) == (either_hop.scheme == "smtp")
    assert "CHUNKING" not in offers
