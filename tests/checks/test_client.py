from ipaddress import ip_address

import pytest

from spamd.mail.envelope import Envelope
from tests.checks.signals import signals_of
from tests.dns import REFUSED, SERVFAIL
from tests.support import mail

V4, V6 = "198.51.100.27", "2001:db8::25"


def name_it(dns, client, name):
    dns.add(ip_address(client).reverse_pointer, "PTR", name)
    dns.add(name, "AAAA" if ":" in client else "A", client)


def found(dns, client=V4, helo="mail.example.org"):
    envelope = Envelope("ann@example.org", client=client, helo=helo)
    site = {"hostname": "mx.example.com", "users": {"default_domain": "example.com"}}
    return signals_of(mail("Hello"), envelope, "client.", dns={"servers": [dns.address]}, **site)


@pytest.mark.parametrize(
    ("client", "name", "is_dynamic"),
    [
        (V4, "mail.example.org", False),
        (V6, "mail.example.org", False),
        (V4, "a100-27.smtp-out.example.org", False),
        (V4, "mail-198-51-100-27.example.org", False),
        (V4, "198-51-100-27.static.example.org", False),
        (V4, "pool.example.org", False),
        (V4, "host27.cable.example", False),
        (V4, "198-51-100-27.example.org", True),
        (V4, "027.100.051.198.example.org", True),
        (V4, "pc633641b.example.org", True),
        (V4, "ppp4711.adsl.example.org", True),
        (V6, "dynamic-2001-db8-25.example.org", True),
    ],
)
def test_names(dns, client, name, is_dynamic):
    name_it(dns, client, name)
    assert found(dns, client) == ["client.dynamic-name"] * is_dynamic


def test_an_interface_after_the_address_is_left_out(dns):
    name_it(dns, V6, "mail.example.org")
    dns.add("example.org", "TXT", f"v=spf1 ip6:{V6} -all")
    envelope = Envelope("ann@example.org", client=f"{V6}%eth0", helo="mail.example.org")
    only = "spf.", "client."
    assert signals_of(mail("Hello"), envelope, only, dns={"servers": [dns.address]}) == ["spf.pass"]


def test_a_name_must_lead_back_to_the_address(dns):
    assert found(dns) == ["client.no-name"]
    dns.add(ip_address(V4).reverse_pointer, "PTR", "bank.example")
    dns.add("bank.example", "A", "192.0.2.1")
    assert found(dns) == ["client.no-name"]
    name_it(dns, V4, "second.example.org")
    assert found(dns) == []


@pytest.mark.parametrize("fault", [SERVFAIL, REFUSED])
def test_a_failed_lookup_is_no_evidence(dns, fault):
    dns.fail(ip_address(V4).reverse_pointer, fault)
    assert found(dns) == []
    dns.add(ip_address(V4).reverse_pointer, "PTR", "mail.example.org")
    dns.fail("mail.example.org", fault)
    assert found(dns) == []


@pytest.mark.parametrize(
    ("helo", "is_bad"),
    [
        *[
            (helo, False)
            for helo in ("", "Other.Example.NET.", f"[{V4}]", "a_b.example.org", "www.example.com")
        ],
        *[(helo, True) for helo in (V4, "[192.0.2.1]", "[IPv6:2001:db8::1]", "DESKTOP-7", "a..b", "1.2.3")],
        *[(helo, True) for helo in ("localhost.localdomain", "example.com", "MX.example.com")],
    ],
)
def test_helo(dns, helo, is_bad):
    name_it(dns, V4, "mail.example.org")
    assert found(dns, helo=helo) == ["client.bad-helo"] * is_bad


def test_the_sites_web_server_may_use_its_name(dns):
    name_it(dns, V4, "example.com")
    assert found(dns, helo="example.com") == []


def test_an_unknown_client_gives_nothing(dns):
    assert found(dns, client="", helo="desktop") == []
