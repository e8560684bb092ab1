"""What a reload or a stop waits for, and what systemd is told."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.daemon.running import BLOCKED, BOB, address, child, children, is_alive, judged, reload, shorten
from tests.protocols.next_hop import NextHop
from tests.protocols.peers import MAIL, Peer, SmtpPeer
from tests.store.databases import sql
from tests.support import letter, mail, wait_until

USERS = [f"user{number}@example.com" for number in range(3)]


@pytest.fixture
def hop(site):
    with NextHop() as server:
        site.env["SPAMD_RELAY"] = server.url
        yield server


def hold_for_each(site):
    site.run("block", BLOCKED)
    with site.start().smtp() as client:
        client.sendmail("", USERS, mail(letter(1), sender=BLOCKED))


def interrupt(site, hop, role, how, seconds=1):
    """While the next hop has a message, and has not yet said so."""
    wait_until(lambda: hop.is_waiting)
    old = child(site, role)
    reload(site) if how == "reload" else site.daemon.terminate()
    with suppress(AssertionError):
        wait_until(lambda: not is_alive(old), seconds)
    assert is_alive(old)
    hop.may_answer.set()
    wait_until(lambda: not is_alive(old))
    if how == "stop":
        site.stop()
        assert len(hop.received) == 1
        site.start()


def recipients(hop):
    return sorted(one for copy in hop.received for one in copy.recipients)


@pytest.mark.parametrize("how", ["reload", "stop"])
def test_expired_mail_is_delivered_once(site, hop, how):
    site.env["SPAMD_QUARANTINE__DAYS"] = "0.00001"
    hop.may_answer.clear()
    hold_for_each(site)
    interrupt(site, hop, "learner", how)
    wait_until(lambda: not sql(site, "SELECT id FROM held"))
    assert recipients(hop) == USERS


def test_each_digest_is_sent_once_and_in_time(site, hop):
    site.env |= {"SPAMD_DIGEST__SENDER": "spamd@example.com", "SPAMD_USERS__DEFAULT_DOMAIN": "example.com"}
    site.env["SPAMD_USERS__MAILBOXES"] = ",".join(USERS)
    shorten(site, "spamd.daemon.maintenance", "LONGEST_PAUSE", 0.3)
    hop.may_answer.clear()
    hold_for_each(site)
    interrupt(site, hop, "learner", "stop")
    wait_until(lambda: len(hop.received) >= len(USERS))
    assert recipients(hop) == USERS


def test_a_release_by_the_web_server_is_finished(site, hop):
    site.env |= {"SPAMD_WEB__LISTEN": str(address(site, "web")), "SPAMD_WEB__TOKEN": "t" * 40}
    shorten(site, "spamd.web.server", "GRACE_SECONDS", 0.1)
    hold_for_each(site)
    hop.may_answer.clear()
    browser = Peer(address(site, "web"))
    request = f"POST /api/quarantine/{site.held()[0]['id']}/release HTTP/1.1\r\nHost: localhost\r\n"
    browser.send(f"{request}Authorization: Bearer {'t' * 40}\r\n\r\n".encode())
    interrupt(site, hop, "web", "reload", 2)
    assert (len(hop.received), len(site.held())) == (1, 2)


def test_old_workers_do_not_pile_up(site):
    shorten(site, "spamd.daemon.supervisor", "MOST_LEAVING", 0.9)  # of two processes
    stalled = [SmtpPeer(address(site.start(), "smtp"))]
    for _ in range(2):
        stalled[-1].begin(BOB)
        reload(site)
        wait_until(lambda: len(children(site, "learner")) == 1)
        stalled.append(SmtpPeer(address(site, "smtp")))
    site.daemon.send_signal(signal.SIGHUP)
    assert stalled[-1].mail(BOB).startswith("250")
    with suppress(AssertionError):
        wait_until(lambda: site.log.count(" is ready (") > 3, 1)
    assert len(children(site, "worker")) == site.log.count(" is ready (") == 3
    stalled.clear()
    wait_until(lambda: site.log.count(" is ready (") == 4)


@pytest.mark.parametrize("kind", ["file", "abstract"])
def test_systemd_hears_ready_only_when_mail_is_served(site, tmp_path_factory, kind):
    name = f"{'@' * (kind == 'abstract')}{tmp_path_factory.mktemp('n')}/notify"
    site.env["NOTIFY_SOCKET"] = name
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        systemd.settimeout(120)

        def heard():
            return dict(line.split("=", 1) for line in systemd.recv(4096).decode().split("\n"))

        site.daemon = subprocess.Popen([*site.command, "serve"], env=site.environment, cwd=site.folder)
        assert heard()["READY"] == "1" and judged(site, MAIL)[0] == "ham"
        for text, status in (
            ('[[rules]]\nsubject = "Lunch"\nclass = "spam"', "milter on"),
            ("?", "keeping the"),
        ):
            (site.folder / "spamd.toml").write_text(text)
            site.daemon.send_signal(signal.SIGHUP)
            assert heard().keys() == {"RELOADING", "MONOTONIC_USEC"}
            assert (ready := heard())["READY"] == "1" and status in ready["STATUS"]
        assert judged(site, MAIL) == ("spam", "rule")
        site.stop()
        assert int(heard()["EXTEND_TIMEOUT_USEC"]) > 80e6


@pytest.mark.servers
def test_systemd_accepts_the_unit_and_starts_it_before_postfixs_daemon(tmp_path):
    unit = (Path(__file__).parents[2] / "config/spamd-filter.service").read_text()
    (tmp_path / "spamd-filter.service").write_text(unit.replace("/opt/spamd/bin/spamd", sys.executable))
    command = ["systemd-analyze", "verify", "--man=no", tmp_path / "spamd-filter.service"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0 and "spamd-filter" not in checked.stderr, checked.stderr
    debug = os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    dump = subprocess.run(command, capture_output=True, text=True, env=debug).stdout
    assert "Type: notify" in dump and "Before: postfix@-.service" in dump
