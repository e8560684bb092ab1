"""A verdict for each recipient. Bob and Dave have reported the message, and Carol and Erin have not."""

import re
import threading
import time
from unittest.mock import Mock

import pytest

from spamd import StoreError
from spamd.admin import preferences
from spamd.judging.verdict import Action, Category, Reason, Verdict
from spamd.protocols.milter import trace
from spamd.protocols.relay import copies
from spamd.store import held, receipts
from tests.protocols.next_hop import DIE, HANG
from tests.protocols.peers import MilterPeer, SmtpPeer, exchange, milter_message, packet, spamc_request
from tests.protocols.whole import whole  # noqa: F401
from tests.support import letter, mail, wait_until

BOB, CAROL, DAVE, ERIN = (f"{name}@example.com" for name in ("bob", "carol", "dave", "erin"))
SPAM = mail(letter(1), to="friends:;")
FLAG = b"X-Spam-Flag: YES"
TAKEN = "250 2.0.0 queued"
FAILURES = [
    {"RCPT TO:<bob": ["450 4.2.0 later"]},
    {"DATA": ["451 4.3.0 later"]},
    {"DATA": [DIE, DIE]},
    {"body": [DIE]},
    {".": ["554 5.7.1 no"]},
    {".": ["421 4.3.2 going down"]},
]


@pytest.fixture
def make(whole, hop):  # noqa: F811
    def make(**settings):
        worker = whole(**{"relay": hop.url} | settings)
        for user in BOB, DAVE:
            worker.spamd.mark("spam", SPAM, user)
        return worker

    return make


@pytest.fixture
def worker(make):
    return make()


def relayed(hop):
    return [(recipients, FLAG in raw) for recipients, raw in hop.received]


def removed(answer):
    return [data.strip(b"<>\0").decode() for command, data in answer if command == b"-"]


def is_flagged(answer):
    return any(b"X-Spam-Flag" in data for command, data in answer if command == b"i")


def by_milter(worker, *recipients, raw=SPAM, client=b"192.0.2.7", helo=b"mx.example.org"):
    postfix = MilterPeer(worker.milter)
    postfix.send(packet(b"C", b"name\x004\x00\x19%s\0" % client) + packet(b"H", helo + b"\0"))
    return postfix.mail(*recipients, raw=raw)


def test_smtp_sends_a_copy_for_each_kind_of_verdict(worker, hop):
    assert SmtpPeer(worker.smtp).mail(BOB, CAROL, DAVE, ERIN, data=SPAM).startswith("250")
    assert relayed(hop) == [([BOB, DAVE], True), ([CAROL, ERIN], False)]
    for _, raw in hop.received:
        assert raw.endswith(SPAM) and b"reason=shared" in raw and b"@example.com" not in raw
    assert [action for *_, action in worker.history()] == ["tag", "deliver", "tag", "deliver"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ({}, [([ERIN], "quarantine"), ([BOB, DAVE], "spam"), ([CAROL], "ham")]),
        ({".": [TAKEN, DIE]}, [([ERIN], "quarantine"), ([BOB, CAROL, DAVE], "ham")]),
    ],
)
def test_there_are_three_copies_at_most(worker, hop, monkeypatch, script, expected):
    def judge(_, mailboxes, *__, addresses):
        classes = {CAROL: Category.HAM, ERIN: Category.QUARANTINE}
        return [Verdict(classes.get(one, Category.SPAM), 0.5, Reason.MODEL, len(one)) for one in mailboxes]

    monkeypatch.setattr("spamd.pipeline.pipeline.judge", judge)
    hop.script = script
    assert SmtpPeer(worker.smtp).mail(BOB, CAROL, DAVE, ERIN, data=SPAM).startswith("250")
    assert [(to, re.search(rb"Verdict: (\w+)", raw)[1].decode()) for to, raw in hop.received] == expected


def test_a_blocked_sender_gains_nothing_by_a_second_recipient(worker, hop):
    preferences.set_listed(worker.spamd.node, ERIN, ["example.org"], allow=False)
    SmtpPeer(worker.smtp).mail(CAROL, ERIN, data=mail("Hello again"))
    assert relayed(hop) == [([ERIN], True), ([CAROL], False)]
    assert [b"block" in raw.lower() for _, raw in hop.received] == [True, False]


def test_every_copy_keeps_the_envelopes_parameters(worker, hop):
    client, sender = (
        SmtpPeer(worker.smtp),
        "MAIL FROM:<jörg@example.org> BODY=8BITMIME SMTPUTF8 RET=HDRS ENVID=e",
    )
    bob, carol = f"RCPT TO:<{BOB}> NOTIFY=SUCCESS ORCPT=rfc822;b@x", f"RCPT TO:<{CAROL}> NOTIFY=NEVER"
    for command in "XFORWARD ADDR=192.0.2.7", sender, bob, carol, "DATA":
        client.say(command)
    assert client.say(SPAM.decode() + ".").startswith("250")
    opening = ["XFORWARD ADDR=192.0.2.7", sender]
    assert hop.commands[-8:] == [*opening, bob, "DATA", *opening, carol, "DATA"]


@pytest.mark.parametrize("script", FAILURES, ids=str)
def test_smtp_leaves_on_the_shared_copy_whoever_cannot_get_their_own(worker, hop, script):
    client = SmtpPeer(worker.smtp)
    client.begin(BOB, CAROL)
    hop.script = {step: replies[:1] for step, replies in script.items()}
    client.send(SPAM + b".\r\n")
    assert client.reply().startswith("250")
    assert relayed(hop) == [([BOB, CAROL], False)]
    assert worker.history() == [(BOB, "spam", "deliver"), (CAROL, "ham", "deliver")]


@pytest.mark.parametrize("failure", ["451 4.3.0 later", DIE])
def test_a_retry_after_a_failure_between_two_copies_makes_no_duplicate(make, hop, failure):
    first, second = make(), make()  # as on two nodes
    hop.script = {".": [TAKEN, failure, failure]}
    replies = [SmtpPeer(one.smtp).mail(BOB, CAROL, data=SPAM)[:3] for one in (first, second, first)]
    assert replies == ["451", "451", "250"]
    assert relayed(hop) == [([BOB], True), ([CAROL], False)]
    assert first.history() == second.history() == [(BOB, "spam", "tag"), (CAROL, "ham", "deliver")]
    SmtpPeer(first.smtp).mail(BOB, CAROL, data=SPAM)
    assert len(hop.received) == 4, "mail that is sent anew is delivered anew"


def test_without_the_database_a_failure_between_two_copies_loses_nothing(worker, hop, monkeypatch):
    def fail(*_):
        raise StoreError("down")

    monkeypatch.setattr(receipts, "add", fail), monkeypatch.setattr(receipts, "redeem", fail)
    hop.script = {".": [TAKEN, DIE]}
    assert [SmtpPeer(worker.smtp).mail(BOB, CAROL, data=SPAM)[:3] for _ in range(2)] == ["451", "250"]
    assert relayed(hop) == [([BOB], True), ([BOB], True), ([CAROL], False)]


@pytest.fixture
def holding(make, monkeypatch):
    """Dave's spam is held, and Bob's is tagged."""

    def action_for(category, mailbox, _):
        return Action.DELIVER if category is Category.HAM else Action.HOLD if mailbox == DAVE else Action.TAG

    monkeypatch.setattr("spamd.pipeline.pipeline.action_for", action_for)
    return make()


def test_held_mail_is_held_once_through_a_retry(holding, hop):
    hop.script, database = {".": [TAKEN, DIE]}, holding.spamd.node.database
    assert SmtpPeer(holding.smtp).mail(BOB, CAROL, DAVE, data=SPAM).startswith("451")
    assert held.count(database) == 0
    assert SmtpPeer(holding.smtp).mail(BOB, CAROL, DAVE, data=SPAM).startswith("250")
    assert (relayed(hop), held.count(database)) == ([([BOB], True), ([CAROL], False)], 1)
    assert [action for *_, action in holding.history()] == ["tag", "deliver", "hold"]


def test_the_milter_removes_the_held_and_those_with_a_copy(holding, hop):
    assert removed(by_milter(holding, BOB, CAROL, DAVE)) == [DAVE, BOB]
    assert relayed(hop) == [([BOB], True)]


def test_the_milter_sends_a_copy_with_a_trace_header(worker, hop):
    answer = by_milter(worker, "Bob+x@example.com", CAROL, raw=b"X-Spam-Flag: NO\r\n" + SPAM)
    assert (removed(answer), is_flagged(answer), answer[-1][0]) == (["Bob+x@example.com"], False, b"a")
    envelope = ["MAIL FROM:<ann@example.org> BODY=8BITMIME", "RCPT TO:<Bob+x@example.com> NOTIFY=NEVER"]
    assert hop.commands[1:3] == envelope
    [(_, raw)] = hop.received
    assert FLAG in raw and b"X-Spam-Flag: NO" not in raw and b"carol" not in raw
    received = (
        rb"\nReceived: from mx.example.org \(unknown \[192.0.2.7\]\)\r\n\tby .*\r\n\twith ESMTP id Q1; .*\n"
    )
    assert re.search(received + re.escape(SPAM) + rb"\Z", raw)
    assert worker.history() == [(BOB, "spam", "tag"), (CAROL, "ham", "deliver")]


def test_a_clients_name_cannot_pose_as_its_address(worker, hop):
    by_milter(worker, BOB, CAROL, client=b"IPv6:2001:db8::1", helo=b"a (b [127.0.0.1])\r\nX: y")
    assert b"Received: from a__b_[127.0.0.1]___X:_y (unknown [IPv6:2001:db8::1])\r\n" in hop.received[0].raw


def test_an_alias_shares_its_owners_copy(make, hop, tmp_path):
    (tmp_path / "aliases").write_text(f"sales@example.com {BOB}\n")
    answer = by_milter(make(users__alias_file=tmp_path / "aliases"), "sales@example.com", CAROL, BOB)
    assert relayed(hop) == [(removed(answer), True)] == [(["sales@example.com", BOB], True)]


def test_recipients_who_agree_need_no_relay(worker, hop):
    answer = by_milter(worker, BOB, DAVE)
    assert (removed(answer), is_flagged(answer), hop.connections) == ([], True, [])


def test_one_refused_recipient_does_not_keep_the_others_from_their_copy(worker, hop):
    hop.script = {"RCPT TO:<bob": "550 5.1.1 no"}
    assert removed(by_milter(worker, BOB, CAROL, DAVE)) == [DAVE]
    assert relayed(hop) == [([DAVE], True)]
    assert [action for *_, action in worker.history()] == ["deliver", "deliver", "tag"]


@pytest.mark.parametrize("script", [*FAILURES, {"greeting": HANG}, {"DATA": HANG}, None], ids=str)
def test_the_milter_leaves_on_the_shared_copy_whoever_cannot_get_their_own(worker, hop, script, monkeypatch):
    if script is None:
        hop.server_close()
    elif HANG in script.values():
        monkeypatch.setattr(copies, "START_SECONDS", 0.1)
    hop.script = {step: replies[:] for step, replies in (script or {}).items()}
    answer = by_milter(worker, BOB, CAROL)
    assert (removed(answer), is_flagged(answer), answer[-1][0], hop.received) == ([], False, b"a", [])
    assert worker.history() == [(BOB, "spam", "deliver"), (CAROL, "ham", "deliver")]


def test_a_copy_that_has_begun_is_waited_for(worker, hop, monkeypatch):
    monkeypatch.setattr(copies, "START_SECONDS", 1)
    hop.may_answer.clear()
    threading.Timer(1.2, hop.may_answer.set).start()
    assert removed(by_milter(worker, BOB, CAROL)) == [BOB]


@pytest.mark.parametrize("relay", ["", "maildir:{}"])
def test_with_no_relay_to_mailboxes_history_says_what_happened(make, relay, tmp_path, caplog):
    caplog.set_level("INFO", "spamd")
    worker = make(relay=relay.format(tmp_path / "Maildir"))
    answer = by_milter(worker, BOB, CAROL)
    assert (removed(answer), is_flagged(answer)) == ([], False)
    exchange(
        worker.spamc, spamc_request("CHECK", f"Rcpt: {DAVE}", f"Rcpt: {ERIN}", raw=SPAM, version="RSPAMC/1.3")
    )
    assert [row[1:] for row in worker.history()] == [("spam", "deliver"), ("ham", "deliver")] * 2
    assert re.search(rf"to='{BOB}' spam \S+ \S+ deliver", caplog.text)
    assert worker.counters.total("verdicts")[:, list(Action).index(Action.TAG)].sum() == 0


def test_a_mail_server_that_cannot_remove_recipients_gets_one_copy(worker, hop):
    assert not removed(MilterPeer(worker.milter, (6, 0x11, 0x1FFFFF)).mail(BOB, CAROL, raw=SPAM))
    assert hop.connections == []


def test_no_copy_begins_after_the_mail_server_has_left(worker, hop):
    hop.may_greet.clear()
    postfix = MilterPeer(worker.milter)
    postfix.send(milter_message(BOB, CAROL, raw=SPAM))
    wait_until(lambda: hop.connections)
    postfix.close()
    by_milter(worker, ERIN)  # by its answer, the worker has seen the other connection end
    hop.may_greet.set()
    wait_until(lambda: hop.ended)
    assert (hop.received, worker.history()) == ([], [(ERIN, "ham", "deliver")])


def test_a_copy_that_outlived_the_mail_server_is_not_sent_again(worker, hop):
    hop.may_answer.clear()
    postfix = MilterPeer(worker.milter)
    postfix.send(milter_message(BOB, CAROL, raw=SPAM))
    wait_until(lambda: hop.is_waiting)
    postfix.close()
    by_milter(worker, ERIN)
    hop.may_answer.set()
    wait_until(lambda: (BOB, "spam", "tag") in worker.history())
    assert removed(by_milter(worker, BOB, CAROL)) == [BOB]
    assert relayed(hop) == [([BOB], True)]


def test_only_a_fresh_copy_that_comes_back_from_this_machine_passes_unfiltered(worker, hop, monkeypatch):
    by_milter(worker, BOB, CAROL)
    copy, untouched = hop.received[0].raw.replace(b"\r\n\t", b"\r\n "), [(b"a", b"")]
    assert by_milter(worker, BOB, raw=copy, client=b"127.0.0.1") == untouched
    assert len(worker.history()) == 2
    assert by_milter(worker, BOB, raw=copy) != untouched
    assert by_milter(worker, BOB, raw=copy + b"more\r\n", client=b"127.0.0.1") != untouched
    monkeypatch.setattr(trace, "time", Mock(time=lambda: time.time() + 2 * trace.SEAL_SECONDS))
    assert by_milter(worker, BOB, raw=copy, client=b"127.0.0.1") != untouched
