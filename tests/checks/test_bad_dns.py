"""The real daemon, while DNS misbehaves."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes

import pytest

from tests.dns import NXDOMAIN, REFUSED, SERVFAIL, TIMEOUT
from tests.support import free_port, letter, mail, wait_until

ZONES = "zen.spamhaus.org", "dbl.spamhaus.org", "multi.surbl.org", "multi.uribl.com"


def message(number, domain="example.org"):
    received = (
        f"Received: from mail.{domain} (mail.{domain} [198.51.100.{number}])\r\n"
        "\tby mx.example.com (Postfix) with ESMTP id 4A1; Sat, 2 Jan 2027 10:00:00 +0000\r\n"
    )
    text = f"{letter(number)}\nhttps://www.{domain}/{number}"
    return received.encode() + mail(text, sender=f"ann@{domain}", Message_ID=f"<{number}@{domain}>")


def start(site, address):
    site.env |= {"SPAMD_DNS__SERVERS": address, "SPAMD_DNS__LISTS": "spamhaus,surbl,uribl,dnswl"}
    return site.start()


def is_ham(copy):
    return message_from_bytes(copy)["X-Spam-Status"].startswith("No")


@pytest.fixture
def dns(dns):
    dns.add("example.org", "TXT", "v=spf1 ip4:198.51.100.0/24 -all")
    dns.add("_dmarc.example.org", "TXT", "v=DMARC1; p=reject")
    for number in range(1, 10):
        dns.add(f"{number}.100.51.198.in-addr.arpa", "PTR", "mail.example.org")
        dns.add("mail.example.org", "A", f"198.51.100.{number}")
    for zone in ZONES:
        dns.add(f"2.0.0.127.{zone}", "A", "127.0.0.2")
        dns.add(f"test.{zone}", "A", "127.0.1.2")
    return dns


def test_no_ham_is_flagged_for_a_fault_of_dns(site, dns):
    start(site, dns.address)
    for number, fault in enumerate([REFUSED, SERVFAIL, NXDOMAIN], 1):
        dns.fault = fault
        assert is_ham(site.send(message(number, f"{fault}.example"), sender=f"ann@{fault}.example")), fault
        assert dns.count(f"{number}.100.51.198.in-addr.arpa")
    dns.fault, dns.delay = None, 1.5
    assert is_ham(site.send(message(4)))
    assert " ERROR " not in site.log


@pytest.mark.parametrize("answer", ["127.0.0.2", "127.0.1.2"])
def test_no_ham_is_flagged_by_lists_that_list_everything(site, dns, answer):
    for zone in ZONES:
        dns.add(f"*.{zone}", "A", answer)
    assert is_ham(start(site, dns.address).send(message(1)))
    assert site.log.count("is ignored: it lists everything") == len(ZONES)


def test_mail_does_not_wait_for_a_resolver_that_is_known_to_be_silent(site, dns):
    dns.fault = TIMEOUT
    assert is_ham(start(site, dns.address).send(message(1)))
    wait_until(lambda: "does not answer" in site.log)
    asked = len(dns.queries)
    assert all(is_ham(site.send(message(number))) for number in range(2, 8))
    assert len(dns.queries) == asked
    dns.fault = None
    wait_until(lambda: f"DNS at {dns.address} works again" in site.log)
    assert is_ham(site.send(message(8)))
    assert dns.count("8.100.51.198.in-addr.arpa")
    assert site.log.count(f"DNS at {dns.address}") == 2


def test_a_senders_dead_domain_holds_up_no_other_mail(site, dns):
    for name in ("dead.example", "*.dead.example", "66.100.51.198.in-addr.arpa"):
        dns.fail(name)
    start(site, dns.address)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(site.send, message(66, "dead.example"), sender="ann@dead.example")
        wait_until(lambda: dns.count("66.100.51.198.in-addr.arpa"))
        assert is_ham(site.send(message(1)))
        assert len(site.delivered()) == 1
        slow.result()
    assert [*map(is_ham, site.delivered())] == [True, True]
    assert "DNS at" not in site.log


def test_a_listing_is_recorded_and_no_command_asks_dns(site, dns, tmp_path):
    dns.add("1.100.51.198.zen.spamhaus.org", "A", "127.0.0.4")
    (path := tmp_path / "copy.eml").write_bytes(copy := start(site, dns.address).send(message(1)))
    site.stop()
    asked = len(dns.queries), dns.probes
    assert "dnsbl.client" in str(site.check(copy, "bob@example.com"))
    site.run("explain", path)
    site.mark("spam", copy, "bob@example.com")
    site.mark("ham", message(2))
    site.train()
    site.run("retrain")
    assert (len(dns.queries), dns.probes) == asked


@pytest.mark.servers
def test_with_dnsmasq_that_has_only_its_own_zones(site):
    port = free_port()
    options = f"""--keep-in-foreground --conf-file=/dev/null --no-resolv --no-hosts --pid-file=
        --log-facility=- --bind-interfaces --listen-address=127.0.0.1 --port={port} --local=/spamhaus.org/
        --host-record=2.0.0.127.zen.spamhaus.org,127.0.0.2
        --host-record=1.100.51.198.zen.spamhaus.org,127.0.0.4"""
    with subprocess.Popen(["timeout", "300", "dnsmasq", *options.split()], stderr=subprocess.PIPE) as dnsmasq:
        try:
            assert b"started" in dnsmasq.stderr.readline()
            listed, other = start(site, f"127.0.0.1:{port}").send(message(1)), site.send(message(2))
        finally:
            dnsmasq.terminate()
    site.stop()
    assert "dnsbl.client" in str(site.check(listed, "bob@example.com"))
    assert is_ham(other)
