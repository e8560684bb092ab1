import socket

import pytest

from tests.protocols.next_hop import DIE, HANG
from tests.protocols.peers import MAIL, SmtpPeer, large_mail
from tests.support import wait_until


@pytest.fixture
def worker(start, hop):
    return start(relay=hop.url, limits={"relay_seconds": 0.5, "recipients": 3, "message_bytes": 2**20})


@pytest.fixture
def client(worker):
    return SmtpPeer(worker.smtp)


def unstamped(raw):
    return raw.split(b"\r\n", 4 if b"X-Spam-Flag: YES" in raw else 3)[-1]


def test_mail_is_stamped_and_the_next_hops_reply_comes_back(worker, client, hop):
    assert client.mail("bob@x", data=b"x-spam-flag: NO\r\n" + MAIL) == "250 2.0.0 queued as 42"
    [(recipients, raw)] = hop.received
    assert recipients == ["bob@x"]
    assert raw.startswith(b"X-Spamd-Verdict: ham;")
    assert unstamped(raw) == MAIL
    assert len(worker.pipeline.recorded) == 1


@pytest.mark.parametrize(
    ("data", "relayed"),
    [
        (b"", b""),
        (b"..first\r\n\r\n..\r\n...\r\n", b".first\r\n\r\n.\r\n..\r\n"),
        (MAIL + b"\xff\x00" * 200_000 + b"\r\n",) * 2,
        (MAIL + b"a\n.\nMAIL FROM:<x@y>\r.\rb\r\n", MAIL + b"a\r\n.\r\nMAIL FROM:<x@y>\r\n.\r\nb\r\n"),
        (b"A: 1\rX-Spam-Flag: NO\r\n\r\n", b"A: 1\r\n\r\n"),
    ],
    ids=["empty", "dots", "long binary line", "smuggling", "header behind a bare CR"],
)
def test_content_arrives_unaltered_but_for_line_ends(client, hop, data, relayed):
    assert client.mail("bob@x", data=data).startswith("250")
    assert [unstamped(raw) for _, raw in hop.received] == [relayed]


@pytest.mark.parametrize(
    "address",
    ["", "a@c.", "=?utf-8?q?x?=@b", '"a> b"@c', "a,b@c", "@r:a@c", "jörg@bücher.example", "\udcff@c"],
)
def test_addresses_are_relayed_as_written(client, hop, address):
    assert client.say(f"MAIL FROM:<{address}>").startswith("250")
    assert hop.commands[-1] == f"MAIL FROM:<{address}>"


def test_parameters_go_on_if_the_next_hop_offers_their_extension(client, hop):
    mail = "MAIL FROM:<a@b> SIZE=50 BODY=8BITMIME SMTPUTF8 RET=HDRS ENVID=q+2Bx"
    rcpt = f"RCPT TO:<c@d> NOTIFY=SUCCESS,DELAY ORCPT=rfc822;{'c' * 900}@d"
    client.say(f"{mail} AUTH=<> REQUIRETLS XNEW=1"), client.say(rcpt)
    assert hop.commands[-2:] == [mail, rcpt]
    client.say("RSET")
    hop.offers = ["8BITMIME", "MT-PRIORITY STANAG4406", "DELIVERBY 60"]
    client.say(f"{mail} MT-PRIORITY=1 BY=90;R"), client.say(rcpt)
    assert hop.commands[-2:] == ["MAIL FROM:<a@b> BODY=8BITMIME MT-PRIORITY=1 BY=90;R", "RCPT TO:<c@d>"]


def test_a_pipelined_session_that_half_closes_gets_every_reply(client, hop):
    one = b"MAIL FROM:<a@b>\r\nRCPT TO:<c@d>\r\nDATA\r\n" + MAIL + b".\r\n"
    client.send(one + one + b"QUIT\r\n")
    client.socket.shutdown(socket.SHUT_WR)
    codes = [line[:3] for line in client.rest().splitlines()]
    assert codes == [b"250", b"250", b"354", b"250"] * 2 + [b"221"]
    assert len(hop.received) == 2
    assert len(hop.connections) == 1


def test_xforward_is_read_passed_on_and_forgotten_after_the_message(worker, client, hop):
    assert client.say("XFORWARD ADDR=IPV6:2001:db8::1 PORT=25 SOURCE=LOCAL").startswith("250")
    assert client.say("XFORWARD IDENT=4Q+0D+0A HELO=a+20b").startswith("250")
    client.mail("bob@x"), client.mail("bob@x")
    forwarded = [command for command in hop.commands if command.startswith("XFORWARD")]
    assert forwarded == ["XFORWARD ADDR=IPV6:2001:db8::1 IDENT=4Q+0D+0A HELO=a+20b"]
    envelopes = [(scan.envelope.client, scan.envelope.queue_id) for scan in worker.pipeline.scans]
    assert envelopes == [("2001:db8::1", "4Q  "), ("", "")]


def test_spam_is_rejected_only_before_the_queue(client, hop):
    client.say("XFORWARD IDENT=[UNAVAILABLE]")
    assert client.mail("reject@x").startswith("550 5.7.1")
    assert "DATA" not in hop.commands
    client.say("XFORWARD IDENT=4Q1")
    assert client.mail("reject@x").startswith("250")
    assert b"X-Spam-Flag: YES" in hop.received[0].raw


def test_mail_from_a_server_that_may_have_queued_it_is_not_rejected(client, hop):
    passed_on = b"Received: from a.test by mx.test; Sat, 2 Jan 2027 08:00:00 +0000\r\n" + MAIL
    assert client.mail("reject@x", data=passed_on).startswith("250")
    client.say("XFORWARD ADDR=192.0.2.7")
    assert client.mail("reject@x", data=passed_on).startswith("550")
    assert client.mail("reject@x", data=MAIL + b"Received: with thanks\r\n").startswith("550")


def test_a_held_recipient_is_taken_off_the_copy(worker, client, hop):
    assert client.mail("hold@x", "bob@x", "carol@x").startswith("250")
    [(recipients, raw)] = hop.received
    assert recipients == ["bob@x", "carol@x"]
    assert raw.startswith(b"X-Spamd-Verdict: ham; probability=0.0100; reason=shared")
    assert worker.pipeline.held == [("hold@x", MAIL)]


def test_mail_held_for_everyone_is_not_relayed(worker, client, hop):
    assert client.mail("hold@x").startswith("250")
    assert client.mail("bob@x").startswith("250")
    assert [recipients for recipients, _ in hop.received] == [["bob@x"]]
    assert worker.pipeline.held == [("hold@x", MAIL)]


def test_mail_that_cannot_be_held_is_tagged(worker, client, hop):
    worker.pipeline.can_store = False
    assert client.mail("hold@x").startswith("250")
    assert b"X-Spam-Flag: YES" in hop.received[0].raw


@pytest.mark.parametrize(
    "script", [{".": "554 5.6.0 no"}, {".": DIE}, {"RCPT TO:<bob": ["250 ok", "550 no"]}]
)
def test_a_held_copy_is_withdrawn_when_the_client_must_send_again(worker, client, hop, script):
    hop.script = script
    assert client.mail("hold@x", "bob@x", "carol@x").startswith("451")
    assert worker.pipeline.held == worker.pipeline.recorded == hop.received == []


def test_refusals_pass_through_at_the_step_they_concern(client, hop):
    hop.script = {
        "MAIL FROM:<bad": "553 5.1.8 bad sender",
        "RCPT TO:<no": "550-5.1.1 no such\r\n550 5.1.1 user",
    }
    assert client.say("MAIL FROM:<bad@b>") == "553 5.1.8 bad sender"
    client.say("MAIL FROM:<a@b>")
    assert client.say("RCPT TO:<no@x>") == "550-5.1.1 no such\r\n550 5.1.1 user"
    assert client.say("DATA").startswith("503")
    client.say("RCPT TO:<bob@x>"), client.say("DATA")
    assert client.say("Subject: hi\r\n.").startswith("250")
    assert hop.received[0].recipients == ["bob@x"]


@pytest.mark.parametrize(
    ("step", "behaviour", "heard"),
    [
        ("DATA", "554 5.5.1 no", "554 5.5.1 no"),
        ("DATA", "250 fine", "451"),
        ("DATA", DIE, "451"),
        ("DATA", "354 go on\r\n250 too early", "451"),
        ("body", DIE, "451"),
        ("body", HANG, "451"),
        (".", DIE, "451"),
        (".", HANG, "451"),
        (".", "421 4.3.2 going down", "451"),
        (".", "354 again", "451"),
        (".", "nonsense", "451"),
        (".", "452 4.3.1 full", "452 4.3.1 full"),
        (".", "550 5.7.1 no\x1b[2J\rthanks", "550 5.7.1 no\ufffd[2J thanks"),
    ],
)
def test_there_is_no_250_unless_the_next_hop_took_the_message(worker, client, hop, step, behaviour, heard):
    hop.script = {step: behaviour}
    assert client.mail("bob@x").startswith(heard)
    assert hop.received == worker.pipeline.recorded == []
    hop.script = {}
    assert client.mail("bob@x").startswith("250")


@pytest.mark.parametrize("script", [{"greeting": "554 go away"}, {"greeting": HANG}, {"MAIL": DIE}, None])
def test_a_next_hop_that_takes_no_mail_defers_it(client, hop, script):
    hop.script = script
    if script is None:
        hop.server_close()
    assert client.say("MAIL FROM:<a@b>").startswith("451 4.4.1")


def test_a_stale_connection_to_the_next_hop_fails_nothing(client, hop):
    client.mail("bob@x")
    for command in ("MAIL FROM:<a@b>", "RCPT TO:<bob@x>", "RCPT TO:<carol@x>", "DATA", "Subject: hi\r\n."):
        hop.drop_connections()
        assert client.say(command)[0] in "23"
    assert hop.received[1].recipients == ["bob@x", "carol@x"]


@pytest.mark.parametrize("reply", ["421 4.4.2 timeout", "450 4.7.0 too many messages", "250 ok\r\n250 twice"])
def test_a_used_connection_that_objects_is_replaced(client, hop, reply):
    client.mail("bob@x")
    hop.script = {"MAIL": [reply]}
    assert client.mail("bob@x").startswith("250")
    assert len(hop.received) == len(hop.connections) == 2


def test_an_idle_connection_to_the_next_hop_is_closed(client, hop):
    client.mail("bob@x")
    assert wait_until(lambda: hop.commands[-1] == "QUIT")


def test_in_front_of_an_lmtp_server_each_recipient_has_a_message_and_a_reply(start, lmtp_hop):
    client, lmtp_hop.script = SmtpPeer(start(relay=lmtp_hop.url).smtp), {". b@x": "552 5.2.2 full"}
    envelope = "MAIL FROM:<>", "RCPT TO:<a@x>", "RCPT TO:<b@x>", "DATA"
    assert [client.say(command)[:3] for command in envelope] == ["250", "250", "452", "354"]
    client.send(MAIL + b".\r\n")
    assert (client.reply()[:3], client.mail("b@x")[:3]) == ("250", "552")
    assert [copy.recipients for copy in lmtp_hop.received] == [["a@x"]]


def test_a_fault_of_our_own_defers_and_the_session_goes_on(worker, client):
    worker.pipeline.fault = RuntimeError("secret")
    assert client.mail("bob@x") == "451 4.3.0 The filter failed, try again later"
    worker.pipeline.fault = None
    assert client.mail("bob@x").startswith("250")


def test_half_a_message_is_never_relayed(client, hop):
    client.begin("bob@x")
    client.send(MAIL)
    client.close()
    wait_until(lambda: "QUIT" in hop.commands)
    assert "DATA" not in hop.commands


def test_a_delivery_under_way_is_finished_when_the_client_leaves(worker, client, hop):
    hop.may_answer.clear()
    client.begin("bob@x")
    client.send(MAIL + b".\r\n")
    wait_until(lambda: "DATA" in hop.commands)
    client.close()
    hop.may_answer.set()
    wait_until(lambda: worker.pipeline.recorded)
    assert len(hop.received) == 1


def test_limits_refuse_clearly(client, hop):
    assert client.say(f"MAIL FROM:<a@b> SIZE={2**20 + 1}").startswith("552 5.3.4")
    exact = large_mail(2**20 - 200).ljust(2**20 - 2, b"x") + b"\r\n"
    assert client.mail("bob@x", data=b"x" + exact).startswith("552 5.3.4")
    assert client.mail("bob@x", data=exact).startswith("250")
    client.say("MAIL FROM:<a@b>")
    assert [client.say(f"RCPT TO:<{name}@x>")[:3] for name in "abcd"] == ["250", "250", "250", "452"]
    assert len(hop.received) == 1


def test_a_large_message_that_cannot_be_kept_is_deferred(start, hop, tmp_path):
    client = SmtpPeer(start(relay=hop.url, state_dir=tmp_path / "missing").smtp)
    assert client.mail("bob@x", data=large_mail(2**20)).startswith("452 4.3.1")
    assert hop.received == []


def test_bad_commands_get_an_error_and_the_session_goes_on(worker):
    client = SmtpPeer(worker.smtp, hello=None)
    for command, code in [
        ("MAIL FROM:<a@b>", "503"),
        ("EHLO", "501"),
        ("HELO client.test", "250"),
        ("RCPT TO:<c@d>", "503"),
        ("AUTH PLAIN", "500"),
        ("WH\rAT", '500 Error: command "WH AT"'),
        ("XFORWARD ADDR", "501"),
        ("MAIL TO:<a@b>", "501"),
        ("MAIL FROM:<a\rb@c>", "501"),
        ("NOOP " + "x" * 300_000, "500"),
        ("mail from: a@b", "250"),
        ("MAIL FROM:<a@b>", "503"),
        ("XFORWARD ADDR=1", "503"),
        ("RCPT TO:<>", "501"),
        ("RSET", "250"),
    ]:
        assert client.say(command).startswith(code), command
    assert client.mail("bob@x").startswith("250")
