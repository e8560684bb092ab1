"""Postfix's open sessions, while the daemon is reloaded, stopped, killed or full."""

import smtplib

import pytest

from spamd.checks.route import trace_stored
from spamd.mail.message import read_message
from tests.daemon.running import Load, address, child, children, is_alive, reload
from tests.daemon.test_spool import Hook
from tests.protocols.next_hop import NextHop
from tests.protocols.peers import MilterPeer, Peer, large_mail, milter_message, packet
from tests.servers.mail_servers import BOB, CAROL, GTUBE, listens, verdict_headers, write_old
from tests.servers.traffic import Traffic
from tests.support import mail, nowhere, wait_until

pytestmark = pytest.mark.servers

RECEIVED = b"Received: from a.test by b.test; Sat, 2 Jan 2027 08:00:00 +0000\r\n"


@pytest.fixture
def mailboxes(lab):
    with NextHop("lmtp", lab.mailbox_port) as server:
        yield server


def edit(postfix, old, new):
    """Departs from the recipe. Call it before the first session."""
    [file] = [file for file in (postfix.folder / "conf").glob("ma*.cf") if old in file.read_text()]
    write_old(file, file.read_text().replace(old, new))
    postfix.stop()
    wait_until(lambda: not listens(postfix.port))
    postfix.launch(*postfix.process.args)


@pytest.mark.parametrize("mode", ["milter", "proxy", "content-filter", "lmtp"])
def test_reloads_and_a_restart_leave_every_message_judged_and_delivered_once(site, lab, dns, mode):
    traffic = Traffic(site, lab, dns, mode, sessions=3)
    site.start()
    with traffic:
        for _ in range(3):
            traffic.wait_for_more()
            reload(site)
        traffic.wait_for_more()
        assert (traffic.sessions, traffic.refusals) == (3, {})
        site.stop()
        site.start()
        traffic.wait_for_more()
    assert not (traffic.lost() or traffic.repeated() or traffic.unfiltered())
    assert traffic.own_copies() and site.held()


def test_kills_lose_no_message_and_no_report(site, lab, dns):
    traffic = Traffic(site, lab, dns, "milter", sessions=3)
    site.env["SPAMD_SPAMC__TELL_NETWORKS"] = "127.0.0.1"
    hook = Hook(site)
    site.start()
    with traffic, Load(site, clients=1, pause=0.1, with_mail=False, hook=hook) as load:
        for role in ("helper", "worker", "learner", "spool", "worker"):
            traffic.wait_for_more()
            wait_until(lambda role=role: children(site, role))[0].kill()
        traffic.wait_for_more()
    assert not (traffic.lost() or traffic.unfiltered())
    wait_until(lambda: load.reported and not load.unlearned())


def test_a_session_outlasts_silence_and_follows_new_rules_even_where_failures_pass(site, lab, mailboxes):
    postfix = lab.postfix("milter")
    edit(postfix, "spamd_down = tempfail", "spamd_down = accept")
    site.env["SPAMD_LIMITS__IDLE_SECONDS"] = "0.2"
    worker = child(site.start(), "worker")
    with postfix.session() as client:
        client.sendmail("ann@example.org", BOB, mail("First"))
        assert Peer(address(site, "spamc")).rest() == Peer(address(site, "spamc")).rest() == b""
        client.noop(), client.mail("ann@example.org"), client.rcpt(BOB)
        assert client.docmd("DATA")[0] == 354
        client.send(b"X-Spam-Flag: NO\r\n")
        reload(site, '[[rules]]\nsender = "ann@example.org"\nclass = "spam"')
        wait_until(lambda: not is_alive(worker))
        client.send(mail("Second") + b".\r\n")
        assert client.getreply()[0] == 250
    postfix.drain()
    first, second = (verdict_headers(raw) for _, raw in mailboxes.received)
    assert "x-spamd-verdict: ham" in first[-1]
    assert second[0] == "x-spam-flag: yes" and "reason=rule" in second[-1]


def test_a_full_or_confused_milter_ends_the_session_even_where_failures_pass(site, lab, mailboxes):
    postfix = lab.postfix("milter")
    edit(postfix, "spamd_down = tempfail", "spamd_down = accept")
    site.env |= {"SPAMD_LIMITS__CONNECTIONS": "1", "SPAMD_LIMITS__MESSAGE_BYTES": "2000"}
    site.start()
    with smtplib.SMTP("127.0.0.1", postfix.port, "client.test") as client:
        client.ehlo()
        with pytest.raises(smtplib.SMTPConnectError, match="421"):
            smtplib.SMTP("127.0.0.1", postfix.port, "client.test")
        with pytest.raises(smtplib.SMTPDataError, match="421"):
            client.sendmail("ann@example.org", BOB, b"X-Padding: 1\r\n" * 500 + large_mail(300_000))
    assert not postfix.queued() and not mailboxes.received


def test_a_content_filter_without_xforward_bounces_nothing(site, lab, mailboxes):
    postfix = lab.postfix("content-filter")
    edit(postfix, "smtp_send_xforward_command=yes", "smtp_send_xforward_command=no")
    site.env["SPAMD_ACTIONS__SPAM"] = "reject"
    site.start()
    postfix.send(mail(GTUBE), BOB)
    postfix.drain()
    assert "x-spam-flag: yes" in verdict_headers(mailboxes.received[0].raw)


def test_released_mail_names_its_client_and_keeps_its_identity(site, lab, mailboxes):
    postfix, raw = lab.postfix("milter"), RECEIVED + mail(GTUBE)
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    site.start()
    postfix.send(raw, BOB)
    newer = MilterPeer(address(site, "milter"))  # this Postfix itself refuses REQUIRETLS
    newer.send(packet(b"C", b"mx.test\x004\x00\x19192.0.2.7\0") + packet(b"H", b"client.test\0"))
    usual, strict = (
        packet(b"M", b"<ann@example.org>\0%s\0" % one) for one in (b"BODY=8BITMIME", b"REQUIRETLS")
    )
    newer.send(milter_message(CAROL, raw=raw).replace(usual, strict))
    assert newer.answer()[0] == (b"-", f"<{CAROL}>\0".encode())
    site.run("quarantine", "release", *(held["id"] for held in site.held()))
    postfix.drain()
    released = [read_message(copy.raw) for copy in mailboxes.received]
    assert [one.identity for one in released] == [read_message(raw).identity] * 2
    origins = [trace_stored(one, nowhere().settings) for one in released]
    assert [(origin.client, origin.helo) for origin in origins] == [("192.0.2.7", "client.test")] * 2
