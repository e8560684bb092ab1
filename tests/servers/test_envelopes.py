"""Envelopes that Postfix takes, however they are spelt and however long they are."""

import grp
import os

import pytest

from tests.daemon.running import child, is_alive, reload
from tests.protocols.next_hop import NextHop
from tests.servers.mail_servers import BOB, CAROL, GTUBE, ONE_DOMAIN, verdict_headers
from tests.servers.test_sessions import edit
from tests.support import letter, mail, wait_until

pytestmark = pytest.mark.servers

ANN = "ann@example.org"
ADDRESSES = ONE_DOMAIN + "myorigin = lab.test\n"
SPELLINGS = [
    '<"{0}"@{1}>',
    '<"{0}@{1}">',
    "<{0}(x)@{1}>",
    "<{0}(a(b(c\\))))@{1}>",
    "<{0}@{1}(x)>",
    "<{0}@{1}(x>",
    "<{0}@{1}.>",
    "<\\{0}@{1}>",
    "<{0} @ {1}>",
    "<{0}@{1},>",
    "<<{0}@{1}>>",
    "<Name <{0}@{1}>>",
    "<group:{0}@{1};>",
    "<@x.test:{0}@{1}>",
    "<@x.test,@y.test:{0}@{1}>",
    "<@x(:{0}@{1}>",
    "<{0}%{1}>",
    "<{1}!{0}>",
    "{0}@{1}",
]
UNCLEAR = ["<bob>", "<bob@lab.test,carol@lab.test:;>", "<[carol@lab.test(] <bob@lab.test>>"]
ROUTES = ["<{0}%{1}@[127.0.0.1]>", '<"{0}@{1}"@[127.0.0.1]>', "<{1}!{0}@[127.0.0.1]>"]


@pytest.fixture
def mailboxes(lab):
    with NextHop("lmtp", lab.mailbox_port) as server:
        yield server


def send(client, sender, recipients, raw):
    assert client.docmd(f"MAIL FROM:{sender}")[0] == 250, sender
    for recipient in recipients:
        assert client.docmd(f"RCPT TO:{recipient}")[0] == 250, recipient
    assert client.data(raw)[0] == 250


@pytest.mark.parametrize("mode", ["milter", "proxy", "content-filter"])
def test_no_spelling_of_a_recipient_gets_past_their_block_list(site, lab, mailboxes, mode):
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    postfix = lab.postfix(mode, ADDRESSES)
    site.run("block", "--user", BOB, ANN)
    site.start()
    paths = [one.format("bob", "lab.test") for one in SPELLINGS + ROUTES] + (
        UNCLEAR[:1] if mode == "proxy" else UNCLEAR
    )
    with postfix.session(address="10.0.0.7") as client:
        for path in paths:
            send(client, f"<{ANN}>", [path, f"<{CAROL}>"], mail(letter(path), path))
    postfix.drain()
    assert {one["subject"]: one["user"] for one in site.held()} == dict.fromkeys(paths, BOB)
    assert [copy.recipients for copy in mailboxes.received] == [[CAROL]] * len(paths)
    site.run("quarantine", "release", "--user", BOB, "--yes")
    postfix.drain()
    assert [copy.recipients for copy in mailboxes.received[len(paths) :]] == [[BOB]] * len(paths)


@pytest.mark.parametrize("mode", ["milter", "proxy"])
def test_an_address_at_the_servers_ip_does_not_get_past_a_block_list(site, lab, mailboxes, mode):
    main = ONE_DOMAIN.replace("team@lab.test = bob@lab.test, carol@lab.test", f"bob = {BOB}")
    postfix = lab.postfix(mode, f"{main}mydestination = mx.lab.test\n")
    site.run("block", "--user", BOB, ANN)
    site.start()
    postfix.send(mail("Lunch?"), "bob@[127.0.0.1]")
    postfix.drain()
    [copy] = mailboxes.received
    assert copy.recipients == [BOB] and "x-spam-flag: yes" in verdict_headers(copy.raw)


@pytest.mark.parametrize("mode", ["milter", "proxy"])
def test_no_spelling_of_a_sender_gets_past_a_list_or_a_rule(site, lab, mailboxes, mode):
    (site.folder / "spamd.toml").write_text(f'[[rules]]\nsender="{ANN}"\nrecipient="{CAROL}"\nclass="spam"')
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    postfix = lab.postfix(mode, ADDRESSES)
    site.run("block", "--user", BOB, ANN)
    site.start()
    paths = [one.format("ann", "example.org") for one in SPELLINGS]
    with postfix.session() as client:
        for path in paths:
            send(
                client,
                path,
                [f"<{BOB}>", "<@x.test:carol@lab.test>"],
                mail("Hello", path, "other@example.net"),
            )
    expected = {(path, user) for path in paths for user in (BOB, CAROL)}
    assert {(one["subject"], one["user"]) for one in site.held()} == expected


def test_the_proxy_refuses_a_strangers_recipient_that_it_may_misread(site, lab, mailboxes):
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    postfix = lab.postfix("proxy", ADDRESSES)
    site.start()
    with postfix.session() as client:
        client.mail(ANN)
        assert {client.docmd(f"RCPT TO:{path}")[0] for path in [*UNCLEAR, "<bob(x)@lab.test>"]} == {501}
        assert {client.docmd(f"RCPT TO:{path}")[0] for path in ("<postmaster>", '<"bob"@lab.test>')} == {250}
    worker = child(site, "worker")
    reload(site, 'users.default_domain = "lab.test"')
    wait_until(lambda: not is_alive(worker))
    with postfix.session() as client:
        send(client, f"<{ANN}>", ["<bob>"], mail(GTUBE))
    assert [one["user"] for one in site.held()] == [BOB]


@pytest.mark.parametrize("mode", ["milter", "proxy"])
def test_a_repeated_recipient_is_held_once_and_goes_to_no_mistyped_address(site, lab, mailboxes, mode):
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    postfix = lab.postfix(mode, ONE_DOMAIN)
    site.start()
    with postfix.session() as client:
        send(client, f"<{ANN}>", [f"<{BOB}>", f"<{BOB}>", "<BOB@lab.test>", "<bob%lab.test>"], mail(GTUBE))
    [held] = site.held()
    refused = site.attempt("quarantine", "deliver", held["id"], "--to", "carl@lab.test")
    assert refused.returncode and "carl@lab.test is no known mailbox" in refused.stderr
    site.run("quarantine", "deliver", held["id"], "--to", "team+x@lab.test")
    postfix.drain()
    assert sum(len(copy.recipients) for copy in mailboxes.received) == 2


def test_a_reload_keeps_a_session_with_a_long_envelope_even_where_failures_pass(site, lab, mailboxes):
    postfix = lab.postfix("milter")
    edit(postfix, "spamd_down = tempfail", "spamd_down = accept")
    worker = child(site.start(), "worker")
    with postfix.session() as client:
        client.mail(ANN)
        for number in range(150):
            assert client.rcpt(BOB, [f"ORCPT=rfc822;{number}{'x' * 1500}@a.test"])[0] == 250
        reload(site)
        wait_until(lambda: not is_alive(worker))
        assert client.data(b"X-Spamd-Verdict: ham; forged\r\n" + mail(GTUBE))[0] == 250
    postfix.drain()
    assert "x-spam-flag: yes" in verdict_headers(mailboxes.received[0].raw)
    assert b"forged" not in mailboxes.received[0].raw


def test_a_reload_gives_the_sockets_their_new_group(site, lab):
    del site.env["SPAMD_SOCKET_GROUP"]
    site.start()
    reload(site, 'socket_group = "postfix"')
    assert lab.tell_socket.stat().st_gid == grp.getgrnam("postfix").gr_gid
    reload(site, "")
    assert lab.tell_socket.stat().st_gid == os.getegid()
