"""Reports by forwarding to an address."""

import pytest

from spamd import SpamdError, StoreError
from spamd.config import load_settings
from spamd.learning import labels
from spamd.records import Selection
from tests.mail.forwards import OUTLOOKS, attached, wrapper
from tests.protocols.peers import MilterPeer, SmtpPeer, large_mail, packet
from tests.protocols.whole import whole  # noqa: F401
from tests.support import letter, mail, near_copy

BOB, CAROL, SPAM, HAM = (f"{name}@example.com" for name in ("bob", "carol", "spam", "not-spam"))
ONE, TWO = mail(letter(1), "One"), mail(letter(2), "Two")
REPORT = wrapper(attached(ONE), attached(TWO))
NAMELESS = b"Received: from pc (pc [192.0.2.7])\r\n by mx.example.com (Postfix) with ESMTPSA; 2 Jan 2027\r\n"
NAMED = NAMELESS.replace(b" by ", b" (Authenticated sender: bob)\r\n by ")
ACCEPT, DISCARD = (b"a", b""), (b"d", b"")


@pytest.fixture
def make(whole, hop):  # noqa: F811
    usual = {"reports__spam_address": "Spam@example.com", "reports__ham_address": HAM, "relay": hop.url}
    return lambda **settings: whole(**usual | {"users__default_domain": "example.com"} | settings)


@pytest.fixture
def worker(make):
    return make()


@pytest.fixture
def database_down(monkeypatch):
    def fail(*_):
        raise StoreError("down")

    monkeypatch.setattr("spamd.store.labels.add", fail)


def submit(worker, *recipients, raw=REPORT, login=b"Bob"):
    return MilterPeer(worker.milter).mail(*recipients, raw=raw, login=login)


def learned(worker):
    found = labels.newest(worker.spamd.node, Selection(), 10)
    return sorted((label.subject, label.mailbox, label.spam, label.source) for label in found)


@pytest.mark.parametrize(("address", "is_spam"), [("SPAM@example.com", True), (HAM, False)])
def test_each_attached_message_is_learned_for_the_login(worker, address, is_spam):
    outgoing = []
    worker.pipeline.decision_log.outgoing.add = lambda *given: outgoing.append(given)
    assert submit(worker, address, raw=REPORT.replace(b"From: bob", b"From: carol")) == [DISCARD]
    assert learned(worker) == [("One", BOB, is_spam, "forward"), ("Two", BOB, is_spam, "forward")]
    assert submit(worker, address, CAROL) == [(b"-", b"<%s>\0" % address.encode()), ACCEPT]
    assert worker.history() == outgoing == []


def test_the_report_decides_the_next_near_copy(worker):
    submit(worker, SPAM)
    assert worker.spamd.says(mail(near_copy(letter(2))), BOB) == ("spam", "near-copy")


def test_the_label_has_what_was_recorded_when_the_message_arrived(worker):
    postfix = MilterPeer(worker.milter)
    postfix.send(packet(b"C", b"name\x004\x00\x19192.0.2.7\0"))
    postfix.mail(BOB, raw=ONE)
    assert worker.history()
    submit(worker, SPAM, raw=wrapper(attached(b"Delivered-To: bob\r\n" + ONE)))
    [label] = labels.newest(worker.spamd.node, Selection(), 10)
    assert label.evidence().envelope.client == "192.0.2.7"


@pytest.mark.parametrize(
    ("recipients", "raw", "advice"),
    [
        ([SPAM], mail(f"---- Forwarded ----\n{letter(1)}"), b"use Forward as Attachment"),
        ([SPAM, CAROL], wrapper(), b"Nothing was learned or sent"),
        ([SPAM], wrapper(attached(ONE), OUTLOOKS), b".msg files cannot be read"),
        ([SPAM, HAM], REPORT, b"either the spam or the not-spam address"),
        ([SPAM], wrapper(attached(ONE), attached(large_mail(200_000))), b"too large"),
    ],
    ids=["inline", "with another recipient", "msg", "both", "too large"],
)
def test_a_report_that_cannot_be_learned_is_refused_with_advice(make, recipients, raw, advice):
    worker = make(limits__message_bytes=100_000)
    [(command, reply)] = submit(worker, *recipients, raw=raw)
    assert (command, reply[:9], learned(worker)) == (b"y", b"550 5.6.0", [])
    assert advice in reply


def test_a_report_that_is_not_committed_is_deferred(worker, database_down):
    assert submit(worker, SPAM, CAROL)[0][1].startswith(b"451 4.3.0")


def test_a_strangers_mail_is_ordinary_mail(worker, hop):
    assert submit(worker, SPAM, login=b"")[-1] == ACCEPT
    assert submit(worker, SPAM, raw=NAMED + REPORT, login=b"")[-1] == ACCEPT
    assert SmtpPeer(worker.smtp).mail(HAM, data=REPORT).startswith("250")
    assert (learned(worker), len(worker.history()), hop.received[0].recipients) == ([], 3, [HAM])


def test_no_mailbox_is_swallowed(whole, make, tmp_path):  # noqa: F811
    assert submit(whole(users__default_domain="example.com"), SPAM, HAM, "") == [ACCEPT]
    (tmp_path / "aliases").write_text(f"{SPAM} {CAROL}\n")
    worker = make(users__alias_file=tmp_path / "aliases", reports__ham_address="carol+ham@example.com")
    assert (submit(worker, CAROL), learned(worker)) == ([ACCEPT], [])


def test_the_addresses_must_differ():
    with pytest.raises(SpamdError, match="to differ"):
        load_settings(environment={"SPAMD_REPORTS__SPAM_ADDRESS": SPAM, "SPAMD_REPORTS__HAM_ADDRESS": SPAM})


def test_by_smtp_only_the_other_recipients_get_it(worker, hop):
    client = SmtpPeer(worker.smtp)
    assert client.mail(SPAM, data=NAMED + REPORT) == "250 2.0.0 The report was learned"
    assert (len(learned(worker)), hop.received) == (2, [])
    assert client.mail(SPAM, CAROL, data=NAMED + wrapper()).startswith("550 5.6.0 No message is attached")
    assert client.mail(SPAM, CAROL, data=NAMED + REPORT).startswith("250")
    assert hop.received == [([CAROL], NAMED + REPORT)]


def test_by_lmtp_only_the_report_address_is_deferred(worker, hop, database_down):
    client = SmtpPeer(worker.lmtp, "LHLO")
    assert [client.mail(SPAM, CAROL, data=NAMED + REPORT)[:3], client.reply()[:3]] == ["451", "250"]
    assert hop.received == [([CAROL], NAMED + REPORT)]


@pytest.mark.parametrize("head", [NAMELESS, NAMELESS + NAMED.replace(b"bob", b"ann@example.org")])
def test_the_envelopes_sender_cannot_stand_in_for_the_login(worker, head):
    assert "who logged in" in SmtpPeer(worker.smtp).mail(SPAM, data=head + REPORT)
    assert learned(worker) == []
