"""Who sent it, through real mail servers: each must give spamd the client, and carry its header."""

import re
from pathlib import Path

import dkim
import pytest

from tests.servers.mail_servers import BOB, CAROL, CLIENT, GTUBE, program, run, verdict_headers
from tests.signing import key_name, key_text, signed
from tests.support import letter, mail, wait_until

pytestmark = pytest.mark.servers
MODES, VARIANTS = ["milter", "proxy", "content-filter", "lmtp"], ["rspamd", "spamassassin"]
every_server = pytest.mark.parametrize("way", MODES + VARIANTS)

ANN, IMPOSTOR = "ann@example.org", "203.0.113.9"
PASSED = (
    "mx.lab.test; spf=pass smtp.mailfrom=example.org; dkim=pass header.d=example.org; "
    "dmarc=pass header.from=example.org"
)
FAILED = "mx.lab.test; spf=fail smtp.mailfrom=example.org; dkim=none; dmarc=fail header.from=example.org"
THEIRS = "mx.example.net; spf=none (${if eq{a}{b}})"
CLAIMS = (
    f"Authentication-Results: {PASSED}\r\nAuthentication-Results:\r\n {THEIRS}\r\n"
    'authentication-results : (ours) "MX.lab.test" 1;\r\n\tdmarc=pass\r\n'
    f"Received: from a.test (a.test [{CLIENT}])\r\n\tby mx.lab.test (Postfix) with ESMTPSA id 1\r\n"
).encode()


@pytest.fixture(autouse=True)
def internet(site, dns):
    dns.add("example.org", "TXT", f"v=spf1 ip4:{CLIENT} -all")
    dns.add("_dmarc.example.org", "TXT", "v=DMARC1; p=reject")
    dns.add(key_name("example.org"), "TXT", key_text())
    site.env |= {
        "SPAMD_DNS__SERVERS": dns.address,
        "SPAMD_HOSTNAME": "mx.lab.test",
        "SPAMD_USERS__DEFAULT_DOMAIN": "lab.test",
    }


@pytest.fixture
def deliver(lab, way):
    """Gives Bob's copy of a message, as the mail server passed it on."""
    if way in VARIANTS:
        exim = lab.exim(way)
        return lambda raw, *others, **client: exim.receive(raw, BOB, *others, **client)[1]
    postfix, dovecot = lab.postfix(way), lab.dovecot()

    def deliver(raw, *others, **client):
        before = dovecot.messages(BOB) + dovecot.messages(BOB, "Junk")
        postfix.send(raw, BOB, *others, **client)
        postfix.drain()
        [new] = set(dovecot.messages(BOB) + dovecot.messages(BOB, "Junk")) - set(before)
        return new

    return deliver


def results(raw):
    found = re.findall(r"(?im)^authentication-results ?:(.*(?:\n[ \t].*)*)", raw.decode())
    return [" ".join(value.split()) for value in found]


def reason(raw):
    return re.search(rb"X-Spamd-Verdict: \w+; probability=[\d.]+; reason=([\w-]+); id=\w+\r?\n", raw)[
        1
    ].decode()


def knows_ann(site, user):
    """Whether her authenticated mail counts as a correspondent's."""
    recorded = f"Authentication-Results: {PASSED}\r\nReceived: from a ([{CLIENT}])\r\n by b with SMTP\r\n"
    return "correspondent.known" in site.check(recorded.encode() + mail("Hi"), user)["signals"]


@every_server
def test_results_are_for_the_real_client_and_only_they_earn_an_allow(site, deliver):
    site.run("allow", ANN)
    site.start()
    raw = signed(mail(letter(1)), "example.org", canonical="simple/simple")
    honest, forged = deliver(CLAIMS + raw), deliver(CLAIMS + mail(letter(2)), address=IMPOSTOR)
    assert (results(honest), reason(honest)) == ([PASSED, THEIRS], "allow-list")
    assert dkim.verify(honest, dnsfunc=lambda name, timeout: key_text().encode())
    assert results(forged) == [FAILED, THEIRS] and reason(forged) != "allow-list"
    assert results(deliver(f"Authentication-Results: {THEIRS}\r\n".encode() + raw)) == [PASSED, THEIRS]
    assert results(deliver(f"Authentication-Results: {FAILED}\r\n".encode() + raw)) == [PASSED]


@every_server
def test_a_users_mail_is_untouched_and_teaches_whom_they_write_to(site, deliver, way):
    site.env |= {"SPAMD_ACTIONS__SPAM": "hold"}

    def send(text):
        stored = deliver(mail(text, sender=CAROL, to=ANN), ANN, login="carol", sender=CAROL)
        assert verdict_headers(stored) == results(stored) == []

    if way != "lmtp":  # there Bob's copy waits
        deliver(mail("While spamd is down", sender=CAROL), login="carol", sender=CAROL)
    site.start()
    assert not knows_ann(site, CAROL)
    send("Lunch?")
    send(GTUBE)
    wait_until(lambda: knows_ann(site, CAROL))


@pytest.mark.parametrize("mode", ["milter", "proxy", "content-filter"])
def test_mail_by_the_sendmail_command_is_outgoing_unless_it_was_fetched(site, lab, mode):
    site.env |= {"SPAMD_ACTIONS__SPAM": "reject"}
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    site.start()
    postfix.sendmail(mail("Lunch?", sender=CAROL, to=ANN), ANN, BOB)
    fetched = b"Received: from pop.example.net [192.0.2.9]\r\n\tby mx.lab.test with POP3 (fetchmail-6.4)\r\n"
    postfix.sendmail(fetched + CLAIMS + mail(GTUBE, sender=CAROL), ANN, BOB)
    wait_until(lambda: dovecot.counts(BOB) == (1, 1))
    postfix.drain()
    assert verdict_headers(dovecot.messages(BOB)[0]) == []
    wait_until(lambda: knows_ann(site, CAROL))


@pytest.mark.parametrize("mode", MODES)
def test_released_mail_has_its_results_and_is_not_judged_again(site, lab, mode):
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    site.start()
    postfix.send(CLAIMS + mail(GTUBE), BOB, address=IMPOSTOR)
    postfix.drain()
    site.stop()  # so that the decision is written
    site.start()
    [held] = site.held()
    site.run("quarantine", "release", held["id"])
    postfix.drain()
    [released] = dovecot.messages(BOB)
    assert (results(released), reason(released)) == ([FAILED, THEIRS], "released")


@pytest.mark.parametrize("variant", VARIANTS)
def test_exims_older_rules_still_work(site, lab, variant):
    site.start()
    exim = lab.exim(variant, Path(__file__).with_name("older.acl"))
    _, queued = exim.receive(CLAIMS + mail(GTUBE), BOB)
    assert reason(queued) == "gtube" and verdict_headers(queued)[0] == "x-spam-flag: yes"
    assert results(queued) == results(CLAIMS)


@pytest.mark.parametrize("variant", VARIANTS)
def test_exim_leaves_an_own_machines_outgoing_mail_alone(site, lab, variant):
    site.start()
    _, queued = lab.exim(variant).receive(mail(GTUBE, sender=CAROL), ANN, address="127.0.0.1", sender=CAROL)
    assert queued and verdict_headers(queued) == []


@pytest.mark.parametrize("flags", [[], ["--headers"]])
def test_spamc_goes_by_the_top_headers(site, flags):
    site.start()
    raw = signed(mail("Lunch?"), "example.org")
    top = f"Return-Path: <{ANN}>\r\nReceived: from a.test ([{CLIENT}])\r\n\tby mx.lab.test with ESMTP\r\n"
    where = ["-d", "127.0.0.1", "-p", str(site.ports["spamc"])]
    stamped = run(program("spamc"), *where, "-x", *flags, input=top.encode() + CLAIMS + raw)
    assert results(stamped) == [PASSED, THEIRS] and stamped.endswith(raw)
